#include "tensor/picks.h"

#include <math.h>
#include <string.h>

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

PickedLine picks_first_line(const Picks *picks) {
    PickedLine line = {.offset = picks->start};
    for (size_t axis = 0; axis + 1 < picks->rank; axis++)
        line.offset += picked_offset(&picks->axes[axis], 0);
    return line;
}

static inline void copy_numbers(const Picks *picks, char *to, const char *from, size_t size) {
    const PickedAxis last = picks->axes[picks->rank - 1];
    PickedLine line = picks_first_line(picks);
    do {
        for (size_t i = 0; i < last.size; i++, to += size) {
            ptrdiff_t at = line.offset + picked_offset(&last, i);
            if (at < 0)
                memset(to, 0, size);
            else
                memcpy(to, from + (size_t)at * size, size);
        }
    } while (picks_next_line(picks, &line));
}

// As the weights of most files are.
static bool is_transposed_matrix(const Picks *picks) {
    const PickedAxis *down = &picks->axes[0], *across = &picks->axes[1];
    return picks->rank == 2 && !down->places && !across->places && down->stride == 1 &&
           across->stride == (ptrdiff_t)down->size;
}

void picks_copy(const Kernels *k, const Picks *picks, const Tensor *to, const Tensor *from) {
    size_t rows = picks->axes[0].size, columns = picks->count / rows;
    if (is_transposed_matrix(picks))
        tensor_transpose(
            k, &(Tensor){rows, columns, to->dtype, to->data},
            &(Tensor){columns, rows, to->dtype, from->data + (size_t)picks->start * k->size});
    else if (to->dtype == DTYPE_FLOAT32)
        copy_numbers(picks, to->data, from->data, sizeof(float));
    else
        copy_numbers(picks, to->data, from->data, sizeof(double));
}
