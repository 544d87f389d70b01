// Attention's softmax.
#ifndef NNLUA_KERNELS_ATTENTION_H
#define NNLUA_KERNELS_ATTENTION_H

#include "kernels/activations.h"
#include "kernels/finish.h"

// A query that is padding attends to nothing.
INLINE size_t keys_seen(const Attending *a, size_t row) {
    if (((const Real *)a->present)[a->first + row] == 0) return 0;
    return a->is_causal ? a->first + row + 1 : a->dims.columns;
}

// Makes the scores of the keys that it does not see, and only those, minus infinity, and gives the
// highest.
INLINE Vector hide_keys(const Attending *a, size_t row) {
    size_t keys = keys_seen(a, row);
    Vector highest = splat(-REAL_MAX);
    Mask left = (SignedBits)keys - lane_numbers();
    for (size_t v = 0; v < vectors_for(keys); v++, left -= LANES) {
        Vector score = choose((left > 0) & (column_of(a->present, v) != 0),
                              finite_below(load(vector_at(a->scores, row, v))), splat(-INFINITY));
        store(vector_at(a->scores, row, v), score);
        highest = at_least(highest, score);
    }
    return highest_lane(highest);
}

INLINE Vector exponentiate(const Attending *a, size_t row, Vector highest) {
    Vector total = splat(0);
    for (size_t v = 0, vectors = vectors_for(keys_seen(a, row)); v < vectors; v++) {
        char *score = vector_at(a->scores, row, v);
        Vector e = exp_of_negative(below_highest(load(score), highest) * (Real)a->scale);
        store(score, e), total += e;
    }
    return sum_lanes(total);
}

INLINE void share_out(const Attending *a, size_t row, Vector total) {
    size_t v = 0;
    for (size_t vectors = vectors_for(keys_seen(a, row)); v < vectors; v++)
        store(vector_at(a->scores, row, v), load(vector_at(a->scores, row, v)) * (1 / total));
    for (; v < vectors_for(a->dims.columns); v++) store(vector_at(a->scores, row, v), splat(0));
}

// Each stage of a row waits for the one before, so several rows go through a stage together.
static void attend(const Attending *attending) {
    enum { TOGETHER = 8 };
    const Attending a = *attending;
    for (size_t first = 0; first < a.dims.rows; first += TOGETHER) {
        size_t count = smaller(a.dims.rows - first, TOGETHER);
        Vector found[TOGETHER];
        for (size_t r = 0; r < count; r++) found[r] = hide_keys(&a, first + r);
        for (size_t r = 0; r < count; r++) found[r] = exponentiate(&a, first + r, found[r]);
        for (size_t r = 0; r < count; r++) share_out(&a, first + r, found[r]);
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
