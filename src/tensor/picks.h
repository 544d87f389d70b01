// Picks say where in a flat array each number of another comes from. They are nested loops: each
// axis adds a stride for each of its places, which may be listed.
//
// In a tensor of float64 they are the start, and then for each axis its size, its stride, whether
// it has a list, and that list. The place -1 is absent, and gives a zero.
#ifndef NNLUA_TENSOR_PICKS_H
#define NNLUA_TENSOR_PICKS_H

#include "tensor/tensor.h"

enum { MOST_PICKED_AXES = 12 };
constexpr ptrdiff_t ABSENT =
    -((ptrdiff_t)1 << 48); // it stays negative, whatever the other axes add

typedef struct {
    size_t size;
    ptrdiff_t stride;
    const double *places; // or nullptr
} PickedAxis;

typedef struct {
    ptrdiff_t start;
    size_t rank, count;
    PickedAxis axes[MOST_PICKED_AXES];
} Picks;

// Gives whether the tensor holds picks that stay inside an array of some length.
bool picks_read(Picks *, const Tensor *, size_t length);

static inline ptrdiff_t picked_offset(const PickedAxis *axis, size_t i) {
    if (!axis->places) return (ptrdiff_t)i * axis->stride;
    return axis->places[i] < 0 ? ABSENT : (ptrdiff_t)axis->places[i] * axis->stride;
}

// A place along each axis but the last, and their offset.
typedef struct {
    ptrdiff_t offset;
    size_t places[MOST_PICKED_AXES];
} PickedLine;

PickedLine picks_first_line(const Picks *);
// Gives false after the last.
static inline bool picks_next_line(const Picks *picks, PickedLine *line) {
    for (size_t axis = picks->rank - 1; axis-- > 0;) {
        const PickedAxis *along = &picks->axes[axis];
        size_t old = line->places[axis], next = old + 1 < along->size ? old + 1 : 0;
        line->offset += picked_offset(along, next) - picked_offset(along, old);
        line->places[axis] = next;
        if (next > 0) return true;
    }
    return false;
}

// Fills a tensor from another of its type.
void picks_copy(const Kernels *, const Picks *, const Tensor *to, const Tensor *from);

#endif
