// The loops of a connection graph. Each node holds a vector, with one row in each lane.
#ifndef NNLUA_KERNELS_WIRING_H
#define NNLUA_KERNELS_WIRING_H

#include "kernels/transposed.h"

INLINE Vector weight_of(const Wiring *wiring, size_t connection) {
    return broadcast(wiring->weights + connection * sizeof(Real));
}

// The values are `step` bytes apart: a vector each, or one number for all lanes.
INLINE Vector sum_of_node(const Wiring *wiring, size_t node, const char *values, size_t step) {
    Vector sum = splat(0);
    for (size_t c = wiring->starts[node], end = wiring->starts[node + 1]; c < end; c++) {
        const char *value = values + wiring->sources[c] * step;
        sum = multiply_add(step == VECTOR_BYTES ? load(value) : broadcast(value),
                           weight_of(wiring, c), sum);
    }
    return sum;
}

static void sum_nodes(const Wiring *wiring, char *sums, const char *values, Range range) {
    const Wiring w = *wiring;
    for (size_t node = range.first; node < range.end; node++)
        store(sums + node * VECTOR_BYTES, sum_of_node(&w, node, values, VECTOR_BYTES));
}

static void sum_single_nodes(const Wiring *wiring, char *sums, const char *values, Range range) {
    const Wiring w = *wiring;
    for (size_t node = range.first; node < range.end; node++)
        ((Real *)sums)[node] = sum_of_node(&w, node, values, sizeof(Real))[0];
}

static void pass_deltas_back(const Wiring *wiring, char *deltas, char *gradients, Range range) {
    const Wiring w = *wiring;
    for (size_t node = range.first; node < range.end; node++) {
        Vector delta = load(deltas + node * VECTOR_BYTES) + load(gradients + node * VECTOR_BYTES);
        store(deltas + node * VECTOR_BYTES, delta);
        for (size_t c = w.starts[node], end = w.starts[node + 1]; c < end; c++) {
            char *gradient = gradients + (size_t)w.sources[c] * VECTOR_BYTES;
            store(gradient, multiply_add(delta, weight_of(&w, c), load(gradient)));
        }
    }
}

static void add_wire_gradients(const Wiring *wiring, char *gradient, const char *values,
                               const char *deltas, Range connections) {
    for (size_t c = connections.first; c < connections.end; c += LANES, gradient += VECTOR_BYTES) {
        Vector products[LANES];
        UNROLLED(i, LANES)
            products[i] = load(values + (size_t)wiring->sources[c + i] * VECTOR_BYTES) *
                          load(deltas + (size_t)wiring->targets[c + i] * VECTOR_BYTES);
        store(gradient, load(gradient) + sum_each(products, LANES));
    }
}

#endif
