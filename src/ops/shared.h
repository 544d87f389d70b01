// Shared values: where their numbers lie, and sums of their deltas over examples.
#ifndef NNLUA_OPS_SHARED_H
#define NNLUA_OPS_SHARED_H

#include "ops/node.h"
#include "tensor/panels.h"

// `count` consecutive numbers, stored `step` bytes apart from `offset` on.
typedef struct {
    size_t offset, step, count;
} Run;

static inline Panels panels_of(const Node *node) {
    if (node->layout == LAYOUT_PANELS_BY_OUTPUT)
        return (Panels){node->kernels, node->value.data, node->channels, node->positions};
    return (Panels){node->kernels, node->value.data, node->positions, node->channels};
}

size_t shared_bytes(const Node *);
// The run that starts at a number, with its offset in the value.
Run shared_locate(const Node *, size_t number);

// Copy `count` numbers from `first` on, between storage in a node's layout and plain numbers.
void shared_read(const Node *, const char *stored, size_t first, size_t count, char *numbers,
                 Dtype);
void shared_write(const Node *, char *stored, size_t first, size_t count, const char *numbers,
                  Dtype);

// Sends the sum of some rows to the sink, as the delta of a shared value's row.
static inline void shared_sum_rows(const Node *shared, size_t row, View rows, size_t count,
                                   Sink *sink) {
    const Kernels *k = shared->kernels;
    size_t start = shared->offset + row * padded_bytes(k, shared->channels);
    for (size_t column = 0; column < shared->channels; column += panel_width(k)) {
        size_t columns = smaller(shared->channels - column, panel_width(k));
        size_t offset = start + column * k->size, bytes = padded_bytes(k, columns);
        char *to = sink_open(sink, offset, bytes);
        if (!to) continue;
        k->sum_columns(to, from_column(k, rows, column), (Dims){count, columns},
                       sink->adds || !shared->has_one_user);
        sink_close(sink, offset, bytes);
    }
}

#endif
