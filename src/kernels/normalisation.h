// Batch normalisation works down columns, and layer normalisation along rows.
#ifndef NNLUA_KERNELS_NORMALISATION_H
#define NNLUA_KERNELS_NORMALISATION_H

#include "kernels/finish.h"

// A block of rows stays in the cache from one column to the next, and keeps each sum short.
enum { NORM_BLOCK = 64 };

#define EACH_BLOCK(n)                                                                              \
    for (size_t first = 0, end = 0; (end = smaller(first + NORM_BLOCK, (n).dims.rows)) > first;    \
         first = end)                                                                              \
        for (size_t v = 0; v < vectors_for((n).dims.columns); v++)

INLINE void add_to_column(char *row, size_t v, Vector more, bool is_first) {
    store(row + v * VECTOR_BYTES, is_first ? more : column_of(row, v) + more);
}

INLINE Vector inverse_deviation(const Norm *n, size_t v) {
    return 1 / square_root(column_of(n->variance, v) + (Real)n->eps);
}

// Chan's update joins each block's mean and squared distances to those so far.
static void norm_moments(const Norm *norm) {
    const Norm n = *norm;
    EACH_BLOCK(n) {
        Vector total = splat(0), squares = splat(0);
        for (size_t row = first; row < end; row++) total += load(vector_at(n.x, row, v));
        Vector mean = total / (Real)(end - first);
        for (size_t row = first; row < end; row++) {
            Vector distance = load(vector_at(n.x, row, v)) - mean;
            squares = multiply_add(distance, distance, squares);
        }
        Vector move = first ? mean - column_of(n.sums[0], v) : mean;
        Real share = (Real)(end - first) / (Real)end;
        add_to_column(n.sums[0], v, move * share, first == 0);
        add_to_column(n.sums[1], v, squares + move * share * (Real)first * move, first == 0);
    }
}

static void norm_factors(const Norm *n) {
    for (size_t v = 0; v < vectors_for(n->dims.columns); v++) {
        Vector factor = column_of(n->scale, v) * inverse_deviation(n, v);
        store(n->sums[0] + v * VECTOR_BYTES, factor);
        store(n->sums[1] + v * VECTOR_BYTES,
              multiply_add(-column_of(n->mean, v), factor, column_of(n->shift, v)));
    }
}

static void finish_rows(View to, View from, Dims dims, const Finish *finish) {
    for (size_t first = 0; first < dims.rows; first += NORM_BLOCK)
        for (size_t v = 0; v < vectors_for(dims.columns); v++) {
            Finisher finisher = finisher_for(finish, v);
            for (size_t row = first; row < smaller(first + NORM_BLOCK, dims.rows); row++)
                store(vector_at(to, row, v), finished(finisher, load(vector_at(from, row, v))));
        }
}

static void norm_gradient(const Norm *norm) {
    const Norm n = *norm;
    EACH_BLOCK(n) {
        Vector mean = column_of(n.mean, v), by_scale = splat(0), by_shift = splat(0);
        for (size_t row = first; row < end; row++) {
            Vector delta = load(vector_at(n.y_delta, row, v));
            by_scale = multiply_add(delta, load(vector_at(n.x, row, v)) - mean, by_scale);
            by_shift += delta;
        }
        add_to_column(n.sums[0], v, by_scale * inverse_deviation(&n, v), first == 0);
        add_to_column(n.sums[1], v, by_shift, first == 0);
    }
}

static void norm_back(const Norm *norm) {
    const Norm n = *norm;
    EACH_BLOCK(n) {
        Vector mean = column_of(n.mean, v), inverse = inverse_deviation(&n, v);
        Vector factor = column_of(n.scale, v) * inverse, slope = splat(0), level = splat(0);
        if (n.share > 0) {
            slope = column_of(n.sums[0], v) * inverse * (Real)-n.share;
            level = column_of(n.sums[1], v) * (Real)n.share;
        }
        for (size_t row = first; row < end; row++) {
            Vector delta = load(vector_at(n.y_delta, row, v)) - level;
            delta = multiply_add(load(vector_at(n.x, row, v)) - mean, slope, delta);
            store(vector_at(n.x_delta, row, v), delta * factor);
        }
    }
}

typedef struct {
    Vector mean, inverse_deviation;
} RowMoments;

enum { ROWS_TOGETHER = 4 };

// Of a few rows at once, since each row's sums are a long chain. Past the end, the last row
// repeats.
INLINE void row_moments(const Norm *n, size_t first, RowMoments moments[ROWS_TOGETHER]) {
    size_t columns = n->dims.columns, rows[ROWS_TOGETHER];
    Vector means[ROWS_TOGETHER] = {}, squares[ROWS_TOGETHER] = {};
    UNROLLED(r, ROWS_TOGETHER) rows[r] = smaller(first + r, n->dims.rows - 1);
    for (size_t v = 0; v < vectors_for(columns); v++)
        UNROLLED(r, ROWS_TOGETHER) means[r] += load(vector_at(n->x, rows[r], v));
    UNROLLED(r, ROWS_TOGETHER) means[r] = sum_lanes(means[r]) / (Real)columns;
    for (size_t v = 0; v < vectors_for(columns); v++)
        UNROLLED(r, ROWS_TOGETHER) {
            Vector distance = keep(first_lanes(columns - v * LANES),
                                   load(vector_at(n->x, rows[r], v)) - means[r]);
            squares[r] = multiply_add(distance, distance, squares[r]);
        }
    UNROLLED(r, ROWS_TOGETHER)
        moments[r] = (RowMoments){
            means[r], 1 / square_root(sum_lanes(squares[r]) / (Real)columns + (Real)n->eps)};
}

INLINE Vector standard(View x, size_t row, size_t v, RowMoments moments) {
    return (load(vector_at(x, row, v)) - moments.mean) * moments.inverse_deviation;
}

static void standardise(const Norm *norm) {
    const Norm n = *norm;
    size_t columns = n.dims.columns;
    RowMoments few[ROWS_TOGETHER];
    for (size_t row = 0; row < n.dims.rows; row++) {
        if (row % ROWS_TOGETHER == 0) row_moments(&n, row, few);
        RowMoments moments = few[row % ROWS_TOGETHER];
        for (size_t v = 0; v < vectors_for(columns); v++) {
            Vector y = standard(n.x, row, v, moments);
            if (n.scale) y = y * column_of(n.scale, v) + column_of(n.shift, v);
            store(vector_at(n.y, row, v), keep(first_lanes(columns - v * LANES), y));
        }
    }
}

static void standardise_back(const Norm *norm) {
    const Norm n = *norm;
    size_t columns = n.dims.columns;
    RowMoments few[ROWS_TOGETHER];
    for (size_t row = 0; row < n.dims.rows; row++) {
        if (row % ROWS_TOGETHER == 0) row_moments(&n, row, few);
        RowMoments moments = few[row % ROWS_TOGETHER];
        Vector level = splat(0), slope = splat(0);
        for (size_t v = 0; v < vectors_for(columns); v++) {
            Vector delta = load(vector_at(n.y_delta, row, v)), z = standard(n.x, row, v, moments);
            if (n.scale) {
                add_to_column(n.sums[0], v, keep(delta != 0, delta * z), row == 0);
                add_to_column(n.sums[1], v, delta, row == 0);
                delta *= column_of(n.scale, v);
            }
            store(vector_at(n.x_delta, row, v), delta);
            level += delta, slope = multiply_add(delta, z, slope);
        }
        level = sum_lanes(level) / (Real)columns, slope = sum_lanes(slope) / -(Real)columns;
        for (size_t v = 0; v < vectors_for(columns); v++) {
            Vector delta = multiply_add(standard(n.x, row, v, moments), slope,
                                        load(vector_at(n.x_delta, row, v)) - level);
            store(vector_at(n.x_delta, row, v),
                  keep(first_lanes(columns - v * LANES), delta * moments.inverse_deviation));
        }
    }
}

#endif
