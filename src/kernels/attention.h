// Attention's softmax.
#ifndef NNLUA_KERNELS_ATTENTION_H
#define NNLUA_KERNELS_ATTENTION_H

#include "kernels/activations.h"
#include "kernels/finish.h"

INLINE Mask visible_keys(const Attending *a, size_t keys, size_t v) {
    return first_lanes(keys - v * LANES) & (column_of(a->present, v) != 0);
}

// A query that is padding attends to nothing.
static void attend(const Attending *attending) {
    const Attending a = *attending;
    for (size_t row = 0; row < a.dims.rows; row++) {
        size_t keys = a.is_causal ? a.first + row + 1 : a.dims.columns;
        if (((const Real *)a.present)[a.first + row] == 0) keys = 0;
        Vector highest = splat(-INFINITY), total = splat(0);
        for (size_t v = 0; v < vectors_for(keys); v++)
            highest =
                at_least(highest, choose(visible_keys(&a, keys, v),
                                         load(vector_at(a.scores, row, v)), splat(-INFINITY)));
        highest = highest_lane(highest);
        for (size_t v = 0; v < vectors_for(keys); v++) {
            Vector below =
                below_highest(load(vector_at(a.scores, row, v)), highest) * (Real)a.scale;
            Vector e = keep(visible_keys(&a, keys, v), exp_of_negative(at_most(below, splat(0))));
            store(vector_at(a.scores, row, v), e);
            total += e;
        }
        Vector share = 1 / sum_lanes(total);
        for (size_t v = 0; v < vectors_for(a.dims.columns); v++)
            store(vector_at(a.scores, row, v),
                  v < vectors_for(keys) ? load(vector_at(a.scores, row, v)) * share : splat(0));
    }
}

static void attend_back(const Attending *attending) {
    const Attending a = *attending;
    for (size_t row = 0; row < a.dims.rows; row++) {
        Vector mean = splat(0);
        for (size_t v = 0; v < vectors_for(a.dims.columns); v++)
            mean = multiply_add(load(vector_at(a.deltas, row, v)),
                                load(vector_at(a.scores, row, v)), mean);
        mean = sum_lanes(mean);
        for (size_t v = 0; v < vectors_for(a.dims.columns); v++) {
            char *delta = vector_at(a.deltas, row, v);
            store(delta, load(vector_at(a.scores, row, v)) * (load(delta) - mean) * (Real)a.scale);
        }
    }
}

#endif
