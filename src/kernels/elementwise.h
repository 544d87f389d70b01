// Each function's and operator's value, and its slopes given also that value y.
#ifndef NNLUA_KERNELS_ELEMENTWISE_H
#define NNLUA_KERNELS_ELEMENTWISE_H

#include "kernels/elementary.h"

#define VALUE(name, expression)                                                                    \
    INLINE Vector name##_of(Vector a, [[maybe_unused]] Vector b) {                                 \
        return expression;                                                                         \
    }
#define BY(name, side, expression)                                                                 \
    INLINE Vector name##_by_##side([[maybe_unused]] Vector a, [[maybe_unused]] Vector b,           \
                                   [[maybe_unused]] Vector y) {                                    \
        return expression;                                                                         \
    }
#define FUNCTION(name, value, slope) VALUE(name, value) BY(name, a, slope)
#define OPERATOR(name, value, by_a, by_b) FUNCTION(name, value, by_a) BY(name, b, by_b)

static Vector power(Vector base, Vector exponent) {
    if (nonzero_lanes(exponent - 2) == 0) return base * base;
    for (int lane = 0; lane < LANES; lane++)
        base[lane] = BY_TYPE(powf, pow)(base[lane], exponent[lane]);
    return base;
}

// A tie shares the slope, as in PyTorch.
INLINE Vector share_of_first(Mask wins, Mask ties) {
    return choose(ties, splat((Real)0.5), keep(wins, splat(1)));
}

INLINE Vector round_down(Vector x) {
    Vector large = splat(BY_TYPE(0x1p23F, 0x1p52)),
           size = absolute(x); // from there on, all are whole
    Vector nearest = choose((Mask)splat((Real)-0.0), x, size + large - large);
    return choose(size < large, nearest - keep(nearest > x, splat(1)), x);
}

// Near zero, the normal distribution would cancel against its own half.
INLINE Vector error_function(Vector x) {
    static const double series[] = {1,        -1. / 3,    1. / 10,   -1. / 42,
                                    1. / 216, -1. / 1320, 1. / 9360, -1. / 75600};
    return choose(absolute(x) < (Real)0.125,
                  (Real)M_2_SQRTPI * x * polynomial(x * x, series, BY_TYPE(4, 8)),
                  2 * normal_distribution(x * (Real)M_SQRT2).below - 1);
}

// clang-format off
FUNCTION(exp, exponential(a), y)
FUNCTION(log, logarithm(a), 1 / a)
FUNCTION(sqrt, square_root(a), (Real)0.5 / y)
FUNCTION(abs, absolute(a), keep(a > 0, splat(1)) - keep(a < 0, splat(1)))
FUNCTION(sin, sine(a, 0), sine(a, 1))
FUNCTION(cos, sine(a, 1), -sine(a, 0))
FUNCTION(negate, -a, splat(-1))
FUNCTION(square, a * a, a + a)

FUNCTION(erf, error_function(a), (Real)M_2_SQRTPI * exp_of_negative(-a * a))
FUNCTION(floor, round_down(a), splat(0))
OPERATOR(add, a + b, splat(1), splat(1))
OPERATOR(subtract, a - b, splat(1), splat(-1))
OPERATOR(multiply, a * b, b, a)
OPERATOR(divide, a / b, 1 / b, -y / b)
OPERATOR(power, power(a, b), keep(b != 0, b * power(a, b - 1)), keep(y != 0, y * logarithm(a)))
OPERATOR(maximum, choose(is_nan(b), b, at_least(a, b)), share_of_first(a > b, a == b), share_of_first(b > a, a == b))
OPERATOR(minimum, choose(is_nan(b), b, at_most(a, b)), share_of_first(a < b, a == b), share_of_first(b < a, a == b))
OPERATOR(less, keep(a < b, splat(1)), splat(0), splat(0))
OPERATOR(equal, keep(a == b, splat(1)), splat(0), splat(0))
OPERATOR(select, keep(b != 0, a), keep(b != 0, splat(1)), splat(0))
// clang-format on

INLINE void fill_values(const Elements *elements, bool has_b, Vector (*value)(Vector, Vector)) {
    const Elements e = *elements;
    size_t vectors = vectors_for(e.dims.columns);
    Mask tail = tail_lanes(e.dims.columns);
    for (size_t row = 0; row < e.dims.rows; row++)
        for (size_t v = 0; v < vectors; v++) {
            Vector a = load(vector_at(e.a, row, v));
            Vector y = value(a, has_b ? load(vector_at(e.b, row, v)) : a);
            store(vector_at(e.y, row, v), v + 1 < vectors ? y : keep(tail, y));
        }
}

// A delta of zero stays zero, even where the slope is infinite. That also keeps the padding.
INLINE void fill_deltas(const Elements *elements, View to, bool has_b,
                        Vector (*slope)(Vector, Vector, Vector)) {
    const Elements e = *elements;
    size_t vectors = vectors_for(e.dims.columns);
    for (size_t row = 0; to.data && row < e.dims.rows; row++)
        for (size_t v = 0; v < vectors; v++) {
            Vector a = load(vector_at(e.a, row, v)), delta = load(vector_at(e.y_delta, row, v));
            Vector factor =
                slope(a, has_b ? load(vector_at(e.b, row, v)) : a, load(vector_at(e.y, row, v)));
            store(vector_at(to, row, v), keep(delta != 0, delta * factor));
        }
}

#define MAP_KERNELS(name)                                                                          \
    static void map_##name(const Elements *e) {                                                    \
        fill_values(e, false, name##_of);                                                          \
    }                                                                                              \
    static void map_back_##name(const Elements *e) {                                               \
        fill_deltas(e, e->a_delta, false, name##_by_a);                                            \
    }
#define PAIR_KERNELS(name)                                                                         \
    static void pair_##name(const Elements *e) {                                                   \
        fill_values(e, true, name##_of);                                                           \
    }                                                                                              \
    static void pair_back_##name(const Elements *e) {                                              \
        fill_deltas(e, e->b_delta, true, name##_by_b);                                             \
        fill_deltas(e, e->a_delta, true, name##_by_a);                                             \
    }
FUNCTIONS(MAP_KERNELS)
OPERATORS(PAIR_KERNELS)

INLINE void total_rows(View to, View from, Dims dims, double scale, bool squares) {
    Mask first = first_lanes(1);
    for (size_t row = 0; row < dims.rows; row++) {
        Vector x = load(vector_at(from, row, 0)), total = squares ? x * x : x;
        for (size_t v = 1; v < vectors_for(dims.columns); v++)
            x = load(vector_at(from, row, v)), total += squares ? x * x : x;
        store(vector_at(to, row, 0), keep(first, sum_lanes(total) * (Real)scale));
    }
}

static void sum_rows(View to, View from, Dims dims, double scale) {
    total_rows(to, from, dims, scale, false);
}

static void sum_squares(View to, View from, Dims dims, double scale) {
    total_rows(to, from, dims, scale, true);
}

static void sum_squares_back(const Elements *elements, double scale) {
    const Elements e = *elements;
    size_t vectors = vectors_for(e.dims.columns);
    Mask tail = tail_lanes(e.dims.columns);
    for (size_t row = 0; row < e.dims.rows; row++) {
        Vector delta = broadcast(vector_at(e.y_delta, row, 0)) * (Real)scale;
        for (size_t v = 0; v < vectors; v++) {
            Vector a = load(vector_at(e.a, row, v)), by_a = keep(delta != 0, delta * (a + a));
            store(vector_at(e.a_delta, row, v), v + 1 < vectors ? by_a : keep(tail, by_a));
        }
    }
}

static void spread(View to, View from, Dims dims, double scale) {
    size_t last = vectors_for(dims.columns) - 1;
    Mask tail = tail_lanes(dims.columns);
    for (size_t row = 0; row < dims.rows; row++) {
        Vector x = broadcast(vector_at(from, row, 0)) * (Real)scale;
        for (size_t v = 0; v < last; v++) store(vector_at(to, row, v), x);
        store(vector_at(to, row, last), keep(tail, x));
    }
}

static void add_columns(View to, View from, Dims dims) {
    size_t whole = dims.columns / LANES;
    for (size_t row = 0; row < dims.rows; row++) {
        for (size_t v = 0; v < whole; v++)
            store(vector_at(to, row, v),
                  load(vector_at(to, row, v)) + load(vector_at(from, row, v)));
        for (size_t column = whole * LANES; column < dims.columns; column++)
            ((Real *)vector_at(to, row, 0))[column] += ((Real *)vector_at(from, row, 0))[column];
    }
}

static void approach(char *numbers, const char *others, double share, size_t count) {
    for (size_t at = 0; at < count * sizeof(Real); at += VECTOR_BYTES) {
        Vector own = load(numbers + at), other = load(others + at);
        store(numbers + at,
              share == 1 ? other : multiply_add(other - own, splat((Real)share), own));
    }
}

#endif
