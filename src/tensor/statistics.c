#include "tensor/statistics.h"

#include <math.h>

#include "tensor/random.h"

static void count_and_bound(const Tensor *table, ColumnFacts *by_column) {
    for (size_t column = 0; column < table->columns; column++)
        by_column[column] = (ColumnFacts){.lowest = INFINITY, .highest = -INFINITY};
    for (size_t row = 0; row < table->rows; row++)
        for (size_t column = 0; column < table->columns; column++) {
            ColumnFacts *facts = &by_column[column];
            double value = tensor_get(table, row, column);
            if (isnan(value)) continue;
            facts->present++;
            facts->zeros += value == 0;
            facts->fractions += fabs(value) < 0x1p53 && value != (double)(int64_t)value;
            facts->lowest = value < facts->lowest ? value : facts->lowest;
            facts->highest = value > facts->highest ? value : facts->highest;
        }
}

// Halves, so that the range cannot overflow.
static double half_range(const ColumnFacts *facts) {
    return facts->highest / 2 - facts->lowest / 2;
}

// Sums are taken of each number's place in its column's range, from 0 to 1. So tiny values do not
// underflow when they are squared, and a large offset does not swallow small differences.
void statistics_of(const Tensor *table, ColumnFacts *by_column) {
    count_and_bound(table, by_column);
    for (size_t row = 0; row < table->rows; row++)
        for (size_t column = 0; column < table->columns; column++) {
            ColumnFacts *facts = &by_column[column];
            double place =
                (tensor_get(table, row, column) / 2 - facts->lowest / 2) / half_range(facts);
            if (isnan(place)) continue;
            facts->mean += place;
            facts->deviation += place * place;
        }
    for (ColumnFacts *facts = by_column; facts < by_column + table->columns; facts++) {
        if (facts->present == 0) continue;
        double place = facts->mean / facts->present, half = half_range(facts);
        facts->mean = facts->lowest + place * half + place * half;
        facts->deviation =
            2 * sqrt(fmax(facts->deviation / facts->present - place * place, 0)) * half;
    }
}

// Hoare's selection: afterwards no number before that place is greater, and none after it less.
static double select_place(double *numbers, size_t count, size_t place) {
    Random random = {count};
    for (size_t low = 0, high = count - 1; low < high;) {
        double pivot = numbers[low + random_below(&random, high - low)];
        size_t left = low, right = high;
        for (;; left++, right--) {
            while (numbers[left] < pivot) left++;
            while (numbers[right] > pivot) right--;
            if (left >= right) break;
            double swapped = numbers[left];
            numbers[left] = numbers[right], numbers[right] = swapped;
        }
        if (place <= right)
            high = right;
        else
            low = right + 1;
    }
    return numbers[place];
}

// Between two neighbours it interpolates, as NumPy does.
static double quantile(double *numbers, size_t count, double share) {
    double place = share * (double)(count - 1), rest = place - floor(place);
    size_t below = (size_t)place;
    double lower = select_place(numbers, count, below);
    if (rest == 0) return lower;
    double upper = select_place(numbers + below + 1, count - below - 1, 0);
    return lower == upper ? lower : lower * (1 - rest) + upper * rest;
}

// The values on one side of the median, by the power of two of their distance in spreads.
enum { RINGS = 64 };
typedef struct {
    size_t count;
    double farthest;
} Ring;

// The gap is two empty rings, past four spreads. Gives the last value before it.
static double tame_end(const Ring *rings, size_t present, Quartiles *found) {
    enum { FIRST_RING_OF_A_GAP = 2 };
    size_t beyond = 0, last = 0;
    for (size_t ring = 0; ring < RINGS; ring++) beyond += rings[ring].count;
    for (size_t ring = 0; ring < RINGS; beyond -= rings[ring++].count) {
        if (rings[ring].count == 0) continue;
        if (ring > larger(last, FIRST_RING_OF_A_GAP - 1) + 2 && 5 * beyond <= present) break;
        last = ring;
    }
    found->wild += (double)beyond;
    return rings[last].count ? rings[last].farthest : found->median;
}

static void find_wild(const Tensor *table, size_t column, Quartiles *found) {
    Ring rings[2][RINGS] = {};
    size_t present = 0;
    for (size_t row = 0; row < table->rows; row++) {
        double value = tensor_get(table, row, column);
        if (isnan(value)) continue;
        double distance = fabs(value - found->median) / found->spread;
        bool is_above = value > found->median;
        Ring *ring =
            &rings[is_above][distance >= 1 ? smaller((size_t)ilogb(distance) + 1, RINGS - 1) : 0];
        if (!ring->count++ || (value > ring->farthest) == is_above) ring->farthest = value;
        present++;
    }
    found->low = tame_end(rings[0], present, found);
    found->high = tame_end(rings[1], present, found);
}

// Fills the room with the values that are not `except`: all, or a fair sample.
static size_t gather_sample(const Tensor *table, size_t column, double except, double *room,
                            size_t sample) {
    Random random = {};
    size_t seen = 0;
    for (size_t row = 0; row < table->rows; row++) {
        double value = tensor_get(table, row, column);
        if (isnan(value) || value == except) continue;
        size_t place = seen < sample ? seen : random_below(&random, seen + 1);
        if (place < sample) room[place] = value;
        seen++;
    }
    return smaller(seen, sample);
}

bool statistics_quartiles(const Tensor *table, size_t column, double *room, size_t sample,
                          Quartiles *found) {
    size_t count = gather_sample(table, column, NAN, room, sample);
    if (count == 0) return false;
    *found = (Quartiles){.lower = quantile(room, count, 0.25),
                         .median = quantile(room, count, 0.5),
                         .upper = quantile(room, count, 0.75)};
    found->spread = found->upper - found->lower;
    found->low = found->high = found->median;
    if (found->spread == 0) {
        count = gather_sample(table, column, found->median, room, sample);
        for (size_t i = 0; i < count; i++) room[i] = fabs(room[i] - found->median);
        if (count) found->spread = quantile(room, count, 0.5);
    }
    if (found->spread > 0) find_wild(table, column, found);
    return true;
}

void statistics_sums(const Tensor *table, ColumnSums *by_column) {
    const double *cell = (const double *)table->data;
    for (size_t row = 0; row < table->rows; row++)
        for (ColumnSums *sums = by_column; sums < by_column + table->columns; sums++, cell++) {
            if (isnan(*cell)) continue;
            sums->sum += *cell;
            sums->largest = fabs(*cell) > sums->largest ? fabs(*cell) : sums->largest;
            sums->present++;
            sums->nonzero += *cell != 0;
        }
}
