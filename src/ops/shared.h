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

// A product whose `a` is by columns, a block of terms at a time.
void multiply_deep(const Kernels *, const Product *);

// Sends leftᵀ × right to the sink, as the delta of some rows of weights in panels.
static inline void shared_send_product(const Node *weights, Range rows, View left, View right,
                                       size_t depth, Sink *sink) {
    enum { DEEP = 256 };
    const Kernels *k = weights->kernels;
    Panels m = panels_of(weights);
    bool adds = sink->adds || !weights->has_one_user;
    for (size_t column = 0; column < m.columns; column += panel_width(k)) {
        size_t columns = panel_columns(&m, column), stride = padded_bytes(k, columns);
        for (size_t row = rows.first; row < rows.end; row += PIECE_ROWS) {
            size_t offset = weights->offset + column * m.rows * k->size + row * stride;
            size_t count = smaller(rows.end - row, PIECE_ROWS);
            char *to = sink_open(sink, offset, count * stride);
            if (!to) continue;
            Product product = {count,        columns,
                               depth,        {left.data + (row - rows.first) * k->size, k->size},
                               left.stride,  from_column(k, right, column),
                               {to, stride}, {adds ? to : nullptr, stride},
                               nullptr};
            if (depth > DEEP)
                multiply_deep(k, &product);
            else
                k->multiply(&product);
            sink_close(sink, offset, count * stride);
        }
    }
}

// Sends the sum of some rows to the sink, as the part of a shared value's delta from `start` on.
static inline void shared_sum(const Node *shared, size_t start, View rows, Dims dims, Sink *sink) {
    const Kernels *k = shared->kernels;
    for (size_t column = 0; column < dims.columns; column += panel_width(k)) {
        size_t columns = smaller(dims.columns - column, panel_width(k));
        size_t offset = shared->offset + start + column * k->size, bytes = padded_bytes(k, columns);
        char *to = sink_open(sink, offset, bytes);
        if (!to) continue;
        k->sum_columns(to, from_column(k, rows, column), (Dims){dims.rows, columns},
                       sink->adds || !shared->has_one_user);
        sink_close(sink, offset, bytes);
    }
}

static inline void shared_sum_rows(const Node *shared, size_t row, View rows, size_t count,
                                   Sink *sink) {
    shared_sum(shared, row * padded_bytes(shared->kernels, shared->channels), rows,
               (Dims){count, shared->channels}, sink);
}

// Its whole delta, if that is wanted, from a place in its user's partials.
static inline void shared_sum_partials(const Node *shared, const Node *user, size_t place,
                                       size_t examples, Sink *sink) {
    if (shared->depends)
        shared_sum(shared, 0, (View){user->partials.data + place, user->partials.stride},
                   (Dims){divide_up(examples, user->grain), shared->bytes / shared->kernels->size},
                   sink);
}

#endif
