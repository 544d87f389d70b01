#include "tensor/picks.h"

#include <math.h>
#include <string.h>

#include "tensor/numbers.h"

static const double MOST = 1 << 30;

static bool is_whole(double number, double lowest) {
    return number >= lowest && number <= MOST && number == floor(number);
}

// Widens a range of offsets by an axis.
static bool add_reach(const PickedAxis *axis, double *lowest, double *highest) {
    double first = axis->places ? MOST : 0, last = axis->places ? 0 : (double)axis->size - 1;
    for (size_t i = 0; axis->places && i < axis->size; i++) {
        if (!is_whole(axis->places[i], -1)) return false;
        if (axis->places[i] >= 0)
            first = fmin(first, axis->places[i]), last = fmax(last, axis->places[i]);
    }
    first = fmin(first, last) * (double)axis->stride, last *= (double)axis->stride;
    *lowest += fmin(first, last), *highest += fmax(first, last);
    return fabs(last) <= MOST;
}

bool picks_read(Picks *picks, const Tensor *tensor, size_t length) {
    if (!tensor || tensor->dtype != DTYPE_FLOAT64) return false;
    const double *next = (const double *)tensor->data, *end = next + tensor_count(tensor);
    double lowest = *next++, highest = lowest, count = 1;
    if (!is_whole(lowest, 0)) return false;
    *picks = (Picks){.start = (ptrdiff_t)lowest};
    while (next < end) {
        if (end - next < 3 || picks->rank == MOST_PICKED_AXES || !is_whole(next[0], 1) ||
            !is_whole(next[1], -MOST) ||
            (next[2] != 0 && (next[2] != 1 || (double)(end - next - 3) < next[0])))
            return false;
        PickedAxis *axis = &picks->axes[picks->rank++];
        *axis =
            (PickedAxis){(size_t)next[0], (ptrdiff_t)next[1], next[2] != 0 ? next + 3 : nullptr};
        next += 3 + (axis->places ? axis->size : 0);
        count *= (double)axis->size;
        if (!add_reach(axis, &lowest, &highest) || count > MOST) return false;
    }
    picks->count = (size_t)count;
    return picks->rank > 0 && lowest >= 0 && highest < (double)length;
}

ptrdiff_t picks_line(const Picks *picks, size_t line) {
    ptrdiff_t offset = picks->start;
    for (size_t axis = picks->rank - 1; axis-- > 0; line /= picks->axes[axis].size)
        offset += picked_offset(&picks->axes[axis], line % picks->axes[axis].size);
    return offset;
}

static inline void copy_numbers(const Picks *picks, char *to, const char *from, Dtype dtype) {
    const PickedAxis last = picks->axes[picks->rank - 1];
    for (size_t line = 0, done = 0; done < picks->count; line++) {
        ptrdiff_t start = picks_line(picks, line);
        if (!last.places && start >= 0) {
            for (ptrdiff_t i = 0; i < (ptrdiff_t)last.size; i++)
                number_set(to, dtype, done++,
                           number_get(from, dtype, (size_t)(start + i * last.stride)));
            continue;
        }
        for (size_t i = 0; i < last.size; i++) {
            ptrdiff_t at = start + picked_offset(&last, i);
            number_set(to, dtype, done++, at < 0 ? 0 : number_get(from, dtype, (size_t)at));
        }
    }
}

void picks_copy(const Picks *picks, const Tensor *to, const Tensor *from) {
    if (to->dtype == DTYPE_FLOAT32)
        copy_numbers(picks, to->data, from->data, DTYPE_FLOAT32);
    else
        copy_numbers(picks, to->data, from->data, DTYPE_FLOAT64);
}
