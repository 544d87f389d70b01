// Each activation's value at a sum z, and its slope there given also its output y.
#ifndef NNLUA_KERNELS_ACTIVATIONS_H
#define NNLUA_KERNELS_ACTIVATIONS_H

#include "kernels/elementary.h"

#define LEAK ((Real)0.01)
#define SLOPE(name) INLINE Vector name##_slope([[maybe_unused]] Vector z, [[maybe_unused]] Vector y)

// At the ends, the power of 2 becomes exactly zero or infinite.
INLINE Vector sigmoid_value(Vector z) {
    Vector x = at_least(at_most(z, splat((Real)(EXPONENT_BIAS * M_LN2))),
                        splat((Real)(-(EXPONENT_BIAS + 1) * M_LN2)));
    Reduced e = reduce(x, -1, true);
    Vector q = pade(e.rest, -1);
    return (q - e.rest) / multiply_add(with_exponent(e.exponent), q + e.rest, q - e.rest);
}
SLOPE(sigmoid) {
    return y * (1 - y);
}

// (e^2z - 1) / (e^2z + 1), in a form that cancels nothing and never passes 1.
INLINE Vector tanh_value(Vector z) {
    Vector limit = splat(BY_TYPE(10, 20)); // past which the result rounds to 1
    Reduced e = reduce(at_most(absolute(z), limit), 2, false);
    Vector q = pade(e.rest, 2), half = with_exponent(e.exponent - 1) - (Real)0.5;
    Vector size = multiply_add(half, q + e.rest, e.rest) / multiply_add(half, q + e.rest, q);
    return (Vector)((Mask)size | ((Mask)z & (Mask)splat((Real)-0.0)));
}
SLOPE(tanh) {
    return multiply_add(-y, y, splat(1));
}

INLINE Vector relu_value(Vector z) {
    return at_least(z, splat(0));
}
SLOPE(relu) {
    return keep(y > 0, splat(1));
}

INLINE Vector leaky_relu_value(Vector z) {
    return at_least(z, z * LEAK);
}
SLOPE(leaky_relu) {
    return choose(y > 0, splat(1), splat(LEAK));
}

INLINE Vector elu_value(Vector z) {
    return choose(z > 0, z, expm1_of_negative(at_most(z, splat(0))));
}
SLOPE(elu) {
    return at_most(y + 1, splat(1));
}

// Keeps an infinite sum from meeting a zero factor.
INLINE Vector finite_below(Vector z) {
    return at_least(z, splat(-REAL_MAX));
}

INLINE Vector gelu_value(Vector z) {
    Normal normal = normal_distribution(z);
    return multiply_add(-normal.distance, normal.tail, at_least(z, splat(0)));
}
SLOPE(gelu) {
    Normal normal = normal_distribution(z);
    return multiply_add(z, normal.density, normal.below);
}

INLINE Vector silu_value(Vector z) {
    return finite_below(z) * sigmoid_value(z);
}
SLOPE(silu) {
    Vector s = sigmoid_value(z);
    return multiply_add(y, 1 - s, s);
}

INLINE Vector softplus_value(Vector z) {
    return relu_value(z) + log_of_one_plus(exp_of_negative(-absolute(z)));
}
SLOPE(softplus) {
    return -expm1_of_negative(-y);
}

// A value is a long chain of steps, so several are loaded before any is stored: that lets the
// compiler interleave their chains.
INLINE void map_values(View outputs, View sums, Dims dims, Vector (*value)(Vector)) {
    enum { TOGETHER = 4 };
    size_t vectors = vectors_for(dims.columns), row = 0;
    for (; dims.columns <= LANES / 2 && row + 2 <= dims.rows; row += 2) { // two rows to a vector
        Mask used = first_lanes(dims.columns);
        Vector both = value(
            SHUFFLE(load(vector_at(sums, row, 0)), load(vector_at(sums, row + 1, 0)), LOW_HALF));
        store(vector_at(outputs, row, 0), keep(used, both));
        store(vector_at(outputs, row + 1, 0), keep(used, SHUFFLE(both, both, HIGH_HALF)));
    }
    Mask tail = tail_lanes(dims.columns), all = ~(Mask){};
    for (; row + TOGETHER <= dims.rows; row += TOGETHER)
        for (size_t v = 0; v < vectors; v++) {
            Mask used = v + 1 < vectors ? all : tail;
            Vector values[TOGETHER];
            UNROLLED(r, TOGETHER) values[r] = value(load(vector_at(sums, row + r, v)));
            UNROLLED(r, TOGETHER) store(vector_at(outputs, row + r, v), keep(used, values[r]));
        }
    for (; row < dims.rows; row++)
        for (size_t v = 0; v < vectors; v++) {
            Mask used = v + 1 < vectors ? all : tail;
            store(vector_at(outputs, row, v), keep(used, value(load(vector_at(sums, row, v)))));
        }
}

INLINE void scale_by_slopes(View deltas, View sums, View outputs, Dims dims,
                            Vector (*slope)(Vector, Vector)) {
    size_t vectors = vectors_for(dims.columns);
    for (size_t row = 0; row < dims.rows; row++)
        for (size_t v = 0; v < vectors; v++) {
            Vector factor = slope(load(vector_at(sums, row, v)), load(vector_at(outputs, row, v)));
            // A unit that is off passes nothing back, even of an infinite delta.
            store(vector_at(deltas, row, v),
                  keep(factor != 0, load(vector_at(deltas, row, v)) * factor));
        }
}

#define ELEMENTWISE(name)                                                                          \
    static void activate_##name(View outputs, View sums, Dims dims) {                              \
        map_values(outputs, sums, dims, name##_value);                                             \
    }                                                                                              \
    static void differentiate_##name(View deltas, View sums, View outputs, const Dims *dims) {     \
        scale_by_slopes(deltas, sums, outputs, *dims, name##_slope);                               \
    }

ELEMENTWISE(sigmoid)
ELEMENTWISE(tanh)
ELEMENTWISE(relu)
ELEMENTWISE(leaky_relu)
ELEMENTWISE(elu)
ELEMENTWISE(gelu)
ELEMENTWISE(silu)
ELEMENTWISE(softplus)

INLINE void keep_slopes(View outputs, View slopes, View sums, Dims dims, Vector (*value)(Vector),
                        Vector (*slope)(Vector, Vector)) {
    for (size_t row = 0; row < dims.rows; row++)
        _Pragma("GCC unroll 2") for (size_t v = 0; v < vectors_for(dims.columns); v++) {
            Vector z = load(vector_at(sums, row, v)), y = value(z);
            store(vector_at(slopes, row, v), slope(z, y));
            store(vector_at(outputs, row, v), keep(first_lanes(dims.columns - v * LANES), y));
        }
}

static void activate_gelu_with_slopes(View outputs, View slopes, View sums, const Dims *dims) {
    keep_slopes(outputs, slopes, sums, *dims, gelu_value, gelu_slope);
}

static void activate_silu_with_slopes(View outputs, View slopes, View sums, const Dims *dims) {
    keep_slopes(outputs, slopes, sums, *dims, silu_value, silu_slope);
}

SLOPE(kept) {
    return z;
}

static void apply_slopes(View deltas, View slopes, Dims dims) {
    scale_by_slopes(deltas, slopes, slopes, dims, kept_slope);
}

INLINE Vector identity(Vector z) {
    return z;
}

static void activate_linear(View outputs, View sums, Dims dims) {
    if (outputs.data != sums.data) map_values(outputs, sums, dims, identity);
}

static void differentiate_linear(View, View, View, const Dims *) {}

// One vector of a row of sums, with minus infinity for padding so that a softmax ignores it.
INLINE Vector load_logits(View sums, size_t row, size_t v, size_t columns) {
    Mask used = first_lanes(columns - v * LANES);
    return choose(used, load(vector_at(sums, row, v)), splat(-INFINITY));
}

INLINE Vector highest_logit(View sums, size_t row, size_t columns) {
    Vector highest = splat(-INFINITY);
    for (size_t v = 0; v < vectors_for(columns); v++)
        highest = at_least(highest, load_logits(sums, row, v, columns));
    return highest_lane(highest);
}

// z - highest, and zero rather than NaN where both are infinite.
INLINE Vector below_highest(Vector z, Vector highest) {
    return keep(z != highest, z - highest);
}

static void activate_softmax(View outputs, View sums, Dims dims) {
    size_t vectors = vectors_for(dims.columns);
    for (size_t row = 0; row < dims.rows; row++) {
        Vector highest = highest_logit(sums, row, dims.columns), total = splat(0);
        for (size_t v = 0; v < vectors; v++) {
            Vector e = exp_of_negative(below_highest(load(vector_at(sums, row, v)), highest));
            e = keep(first_lanes(dims.columns - v * LANES), e);
            store(vector_at(outputs, row, v), e);
            total += e;
        }
        total = sum_lanes(total);
        for (size_t v = 0; v < vectors; v++)
            store(vector_at(outputs, row, v), load(vector_at(outputs, row, v)) / total);
    }
}

static void differentiate_softmax(View deltas, View, View outputs, const Dims *dims) {
    size_t vectors = vectors_for(dims->columns);
    for (size_t row = 0; row < dims->rows; row++) {
        Vector mean = splat(0);
        for (size_t v = 0; v < vectors; v++)
            mean += load(vector_at(deltas, row, v)) * load(vector_at(outputs, row, v));
        mean = sum_lanes(mean);
        for (size_t v = 0; v < vectors; v++) {
            char *delta = vector_at(deltas, row, v);
            store(delta, load(vector_at(outputs, row, v)) * (load(delta) - mean));
        }
    }
}

static void log_softmax(const Elements *e) {
    size_t columns = e->dims.columns;
    for (size_t row = 0; row < e->dims.rows; row++) {
        Vector highest = highest_logit(e->a, row, columns), total = splat(0);
        for (size_t v = 0; v < vectors_for(columns); v++)
            total += keep(first_lanes(columns - v * LANES),
                          exp_of_negative(below_highest(load(vector_at(e->a, row, v)), highest)));
        total = log_of_normal(sum_lanes(total));
        for (size_t v = 0; v < vectors_for(columns); v++) {
            Vector y = below_highest(load(vector_at(e->a, row, v)), highest) - total;
            store(vector_at(e->y, row, v), keep(first_lanes(columns - v * LANES), y));
        }
    }
}

static void log_softmax_back(const Elements *e) {
    size_t columns = e->dims.columns;
    for (size_t row = 0; row < e->dims.rows; row++) {
        Vector total = splat(0);
        for (size_t v = 0; v < vectors_for(columns); v++)
            total += load(vector_at(e->y_delta, row, v));
        total = sum_lanes(total);
        for (size_t v = 0; v < vectors_for(columns); v++) {
            Vector share = exp_of_negative(load(vector_at(e->y, row, v))) * total;
            store(vector_at(e->a_delta, row, v), load(vector_at(e->y_delta, row, v)) -
                                                     keep(first_lanes(columns - v * LANES), share));
        }
    }
}

#endif
