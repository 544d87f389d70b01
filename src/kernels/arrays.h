// Loops over unpadded numbers: conversion, tensor arithmetic and reductions.
#ifndef NNLUA_KERNELS_ARRAYS_H
#define NNLUA_KERNELS_ARRAYS_H

#include "kernels/elementwise.h"

typedef float Floats [[gnu::vector_size(LANES * sizeof(float))]];
typedef double Doubles [[gnu::vector_size(LANES * sizeof(double))]];
typedef int32_t Integers [[gnu::vector_size(LANES * sizeof(int32_t))]];

INLINE Vector load_as(const char *from, Dtype dtype) {
    if (dtype == DTYPE_FLOAT32) {
        Floats floats;
        memcpy(&floats, from, sizeof floats);
        return __builtin_convertvector(floats, Vector);
    }
    if (dtype == DTYPE_FLOAT64) {
        Doubles doubles;
        memcpy(&doubles, from, sizeof doubles);
        return __builtin_convertvector(doubles, Vector);
    }
    const uint8_t *pixels = (const uint8_t *)from;
#define PIXEL(lane) pixels[lane]
    return __builtin_convertvector((Integers){EACH_LANE(PIXEL)}, Vector) / 255;
}

INLINE Real number_as(const char *from, Dtype dtype) {
    if (dtype == DTYPE_FLOAT32) return (Real) * (const float *)from;
    if (dtype == DTYPE_FLOAT64) return (Real) * (const double *)from;
    return (Real)(uint8_t)*from / 255;
}

INLINE void convert_from(char *to, const char *from, Dtype dtype, size_t count) {
    size_t size = dtype_size(dtype), i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i * sizeof(Real), load_as(from + i * size, dtype));
    for (; i < count; i++) ((Real *)to)[i] = number_as(from + i * size, dtype);
}

static void convert(char *to, const char *from, Dtype dtype, size_t count) {
    switch (dtype) {
    case DTYPE_FLOAT32: convert_from(to, from, DTYPE_FLOAT32, count); break;
    case DTYPE_FLOAT64: convert_from(to, from, DTYPE_FLOAT64, count); break;
    case DTYPE_PIXEL: convert_from(to, from, DTYPE_PIXEL, count); break;
    }
}

// Reads whole vectors, past the end of a row: all storage ends with slack for that.
INLINE void gather_from(View to, View from, Dims dims, Dtype dtype, const uint32_t *order,
                        size_t first) {
    enum { ROWS_AHEAD = 4 };
    size_t last = vectors_for(dims.columns) - 1, step = LANES * dtype_size(dtype);
    Mask tail = tail_lanes(dims.columns);
    for (size_t row = 0; row < dims.rows; row++) {
        const char *source = vector_at(from, order ? order[first + row] : first + row, 0);
        size_t next = first + smaller(row + ROWS_AHEAD, dims.rows - 1);
        const char *later = vector_at(from, order ? order[next] : next, 0);
#pragma GCC unroll 2
        for (size_t v = 0; v < last; v++) {
            __builtin_prefetch(later + v * step);
            store(vector_at(to, row, v), load_as(source + v * step, dtype));
        }
        __builtin_prefetch(later + last * step);
        store(vector_at(to, row, last), keep(tail, load_as(source + last * step, dtype)));
    }
}

static void gather(View to, const Source *source, const uint32_t *order, size_t first,
                   size_t rows) {
    Dims dims = {rows, source->columns};
    switch (source->dtype) {
    case DTYPE_FLOAT32: gather_from(to, source->view, dims, DTYPE_FLOAT32, order, first); break;
    case DTYPE_FLOAT64: gather_from(to, source->view, dims, DTYPE_FLOAT64, order, first); break;
    case DTYPE_PIXEL: gather_from(to, source->view, dims, DTYPE_PIXEL, order, first); break;
    }
}

// Into rows that lie together, whole vectors will do, as long as later rows cover what they spill.
static void unpad(View to, View from, Dims dims) {
    size_t whole = dims.columns / LANES, vectors = vectors_for(dims.columns), row = 0;
    size_t spill = vectors * VECTOR_BYTES;
    for (; dims.columns == 1 && row < dims.rows; row++)
        *(Real *)vector_at(to, row, 0) = *(const Real *)vector_at(from, row, 0);
    for (; to.stride == dims.columns * sizeof(Real) && (dims.rows - row) * to.stride >= spill;
         row++)
        for (size_t v = 0; v < vectors; v++)
            store(vector_at(to, row, v), load(vector_at(from, row, v)));
    for (; row < dims.rows; row++) {
        for (size_t v = 0; v < whole; v++)
            store(vector_at(to, row, v), load(vector_at(from, row, v)));
        for (size_t column = whole * LANES; column < dims.columns; column++)
            ((Real *)vector_at(to, row, 0))[column] = ((Real *)vector_at(from, row, 0))[column];
    }
}

INLINE void store_within(char *to, size_t at, size_t count, Vector v) {
    store_first(to + at * sizeof(Real), v, count - at);
}

extern const Kernels PASTE(PASTE(kernels_, ISA), _64);

// e^(y ln x) in float64, whose spare digits make the float32 result as good as powf's.
static void raise_in_float64(Real *to, const Real *x, double y, size_t count) {
    enum { RUN = 256 };
    const Kernels *wider = &PASTE(PASTE(kernels_, ISA), _64);
    bool is_whole = y == floor(y), is_odd = is_whole && fmod(y, 2) != 0;
    double run[RUN];
    for (size_t done = 0; done < count; done += RUN) {
        size_t length = count - done < RUN ? count - done : RUN;
        size_t padded = (length + LANES - 1) / LANES * LANES;
        for (size_t i = 0; i < padded; i += LANES) {
            Vector v = load((const char *)(x + done + i));
            if (is_whole) v = absolute(v);
            for (int lane = 0; lane < LANES; lane++) run[i + lane] = v[lane];
        }
        Elements in_place = {{1, padded}, .a = {(char *)run, 0}, .y = {(char *)run, 0}};
        wider->map[FUNCTION_log](&in_place);
        wider->combine(OPERATOR_multiply, (char *)run, (char *)run, 1, (char *)&y, 0, padded);
        wider->map[FUNCTION_exp](&in_place);
        for (size_t i = 0; i < padded; i += LANES) {
            Vector v = splat(0), signs = load((const char *)(x + done + i));
            for (int lane = 0; lane < LANES; lane++) v[lane] = (Real)run[i + lane];
            if (is_odd) v = choose((Mask)splat((Real)-0.0), signs, v);
            store_within((char *)to, done + i, count, v);
        }
    }
}

// A huge result would only push its operands out of the cache, so it is stored past it. This gives
// the length of each of its two halves in whole lines, or 0 for any other result.
INLINE size_t huge_half(const char *to, size_t count) {
    bool is_huge = count * sizeof(Real) >= 8 << 20 && (uintptr_t)to % WIDEST_VECTOR == 0;
    return is_huge ? count / 2 & ~(WIDEST_VECTOR / sizeof(Real) - 1) : 0;
}

// The offset to work on once so many numbers are done. Memory serves two streams more quickly than
// one, so the halves take turns, a line each.
INLINE size_t in_turns(size_t done, size_t half) {
    size_t bytes = done * sizeof(Real), line = bytes / WIDEST_VECTOR;
    return line % 2 * half * sizeof(Real) + line / 2 * WIDEST_VECTOR + bytes % WIDEST_VECTOR;
}

INLINE void combine_by(Vector (*value)(Vector, Vector), char *to, const char *a, size_t a_step,
                       const char *b, size_t b_step, size_t count) {
    Vector x = broadcast(a), y = broadcast(b);
    size_t i = 0, half = huge_half(to, count);
    for (; i < 2 * half; i += LANES) {
        size_t at = in_turns(i, half);
        store_past_cache(to + at, value(a_step ? load(a + at) : x, b_step ? load(b + at) : y));
    }
    if (half) end_stores_past_cache();
    for (; i + LANES <= count; i += LANES)
        store(to + i * sizeof(Real), value(a_step ? load(a + i * sizeof(Real)) : x,
                                           b_step ? load(b + i * sizeof(Real)) : y));
    if (i < count)
        store_within(to, i, count,
                     value(a_step ? load(a + i * sizeof(Real)) : x,
                           b_step ? load(b + i * sizeof(Real)) : y));
}

static void combine(Operator operation, char *to, const char *a, size_t a_step, const char *b,
                    size_t b_step, size_t count) {
    double exponent = operation == OPERATOR_power && !b_step ? *(const Real *)b : 2;
    if (exponent == 0.5) {
        combine_by(sqrt_of, to, a, a_step, b, 0, count);
    } else if (FLOAT_BITS == 32 && a_step && isnormal(exponent) && exponent != 2) {
        raise_in_float64((Real *)to, (const Real *)a, exponent, count);
    } else {
#define OPERATOR_CASE(name)                                                                        \
    case OPERATOR_##name: combine_by(name##_of, to, a, a_step, b, b_step, count); break;
        switch (operation) {
            OPERATORS(OPERATOR_CASE)
        default: break;
        }
    }
}

static void accumulate(double *restrict totals, const char *restrict numbers, size_t count) {
    const Real *x = (const Real *)numbers;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        UNROLLED(lane, LANES) totals[i + lane] += x[i + lane];
    for (; i < count; i++) totals[i] += x[i];
}

// Adds in float64, whatever the type, so that long sums do not drift.
INLINE double total_of(const char *numbers, size_t count, bool squares) {
    enum { CHAINS = 16 };
    const Real *x = (const Real *)numbers;
    double chains[CHAINS] = {}, total = 0;
    size_t i = 0;
    for (; i + CHAINS <= count; i += CHAINS)
        UNROLLED(c, CHAINS) chains[c] += squares ? (double)x[i + c] * x[i + c] : x[i + c];
    for (; i < count; i++) total += squares ? (double)x[i] * x[i] : x[i];
    for (int c = 0; c < CHAINS; c++) total += chains[c];
    return total;
}

static double sum(const char *numbers, size_t count) {
    return total_of(numbers, count, false);
}

static double squared_norm(const char *numbers, size_t count) {
    return total_of(numbers, count, true);
}

// Memory serves a few streams more quickly than one.
static Extent extent(const char *numbers, size_t count) {
    enum { STREAMS = 8 };
    size_t whole = count - count % LANES, length = whole / LANES / STREAMS * LANES;
    Vector last = choose(first_lanes(count - whole), load(numbers + whole * sizeof(Real)),
                         broadcast(numbers));
    Vector lowest = last, highest = last;
    Mask nan = is_nan(last);
    for (size_t i = 0; i < length; i += LANES)
        UNROLLED(stream, STREAMS) {
            const char *at = numbers + (stream * length + i) * sizeof(Real);
            __builtin_prefetch(at + 512);
            Vector x = load(at);
            lowest = at_most(x, lowest), highest = at_least(x, highest), nan |= is_nan(x);
        }
    for (size_t i = STREAMS * length; i < whole; i += LANES) {
        Vector x = load(numbers + i * sizeof(Real));
        lowest = at_most(x, lowest), highest = at_least(x, highest), nan |= is_nan(x);
    }
    return (Extent){-highest_lane(-lowest)[0], highest_lane(highest)[0], any_lane(nan)};
}

// Each lane keeps its highest number, and the vector in which it first met that.
static size_t argmax_by_lanes(const char *numbers, size_t count) {
    size_t whole = count / LANES, first = SIZE_MAX;
    Vector highest = splat(-INFINITY);
    Mask places = {}, place = {}, nan = {};
#pragma GCC unroll 4
    for (size_t v = 0; v < whole; v++, place += 1) {
        Vector x = load(numbers + v * VECTOR_BYTES);
        places = (Mask)choose(x > highest, (Vector)place, (Vector)places);
        highest = at_least(highest, x), nan |= is_nan(x);
    }
    Vector last =
        choose(first_lanes(count % LANES), load(numbers + whole * VECTOR_BYTES), splat(-INFINITY));
    places = (Mask)choose(last > highest, (Vector)place, (Vector)places);
    highest = at_least(highest, last);
    if (any_lane(nan | is_nan(last))) return first;
    for (uint64_t best = true_lanes(highest == highest_lane(highest)); best; best &= best - 1) {
        size_t lane = (size_t)__builtin_ctzll(best);
        first = smaller(first, (size_t)places[lane] * LANES + lane);
    }
    return first;
}

// Many numbers are first narrowed down to the run that has the highest. A NaN shows in their sum.
static size_t argmax(const char *numbers, size_t count) {
    enum { TOGETHER = 4, RUN = 16 * TOGETHER * LANES };
    if (count < (size_t)4 * RUN) return argmax_by_lanes(numbers, count);
    size_t best = 0;
    Vector highest = splat(-INFINITY), sums[TOGETHER] = {};
    for (size_t next = 0; next < count; next += RUN) {
        size_t start = smaller(next, count - RUN);
        Vector tops[TOGETHER];
        UNROLLED(v, TOGETHER) tops[v] = highest;
        for (size_t i = start; i < start + RUN; i += (size_t)TOGETHER * LANES)
            UNROLLED(v, TOGETHER) {
                const char *at = numbers + (i + (size_t)v * LANES) * sizeof(Real);
                if (v % 2 == 0) __builtin_prefetch(at + 2048);
                tops[v] = at_least(tops[v], load(at)), sums[v] += load(at);
            }
        Vector top = at_least(at_least(tops[0], tops[1]), at_least(tops[2], tops[3]));
        if (any_lane(top > highest)) highest = highest_lane(top), best = start;
    }
    if (any_lane(is_nan(sums[0] + sums[1] + sums[2] + sums[3])))
        return argmax_by_lanes(numbers, count);
    return best + argmax_by_lanes(numbers + best * sizeof(Real), RUN);
}

INLINE Vector clamped(const char *from, double low, double high) {
    return at_most(at_least(load(from), splat((Real)low)), splat((Real)high));
}

static void clamp(char *to, const char *from, double low, double high, size_t count) {
    size_t i = 0, half = huge_half(to, count);
    for (; i < 2 * half; i += LANES)
        store_past_cache(to + in_turns(i, half), clamped(from + in_turns(i, half), low, high));
    if (half) end_stores_past_cache();
    for (; i < count; i += LANES)
        store_within(to, i, count, clamped(from + i * sizeof(Real), low, high));
}

#endif
