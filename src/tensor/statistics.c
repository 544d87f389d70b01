#include "tensor/statistics.h"

#include <math.h>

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
