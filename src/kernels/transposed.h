// The two ways to use a matrix against its grain: dot products, or a transposed copy.
#ifndef NNLUA_KERNELS_TRANSPOSED_H
#define NNLUA_KERNELS_TRANSPOSED_H

#include "kernels/product_dense.h"

// Lane i of the result is the sum of sums[i], and zero from `count` on.
INLINE Vector sum_each(Vector *sums, int count) {
    UNROLLED(level, __builtin_ctz(GROUP)) {
        UNROLLED(i, LANES / 2) {
            if (2 * i >= count) break;
            Vector a = sums[2 * i], b = 2 * i + 1 < count ? sums[2 * i + 1] : splat(0);
            sums[i] = evens(a, b) + odds(a, b);
        }
        count = (count + 1) / 2;
    }
    if (GROUP == LANES) return sums[0];
    Vector second = count > 1 ? sums[1] : splat(0);
    return SHUFFLE(sums[0], second, LOW_HALF) + SHUFFLE(sums[0], second, HIGH_HALVES);
}

// One vector of c in every row, from `count` rows of b.
INLINE void dot_products(const Product *product, size_t vector, int count) {
    const Product p = *product;
    View b = view_from_row(p.b, vector * LANES);
    for (size_t row = 0; row < p.rows; row++) {
        Vector sums[LANES];
        UNROLLED(i, count) sums[i] = splat(0);
        for (size_t v = 0; v < vectors_for(p.depth); v++) {
            Vector x = load(vector_at(p.a, row, v));
            UNROLLED(i, count) sums[i] = multiply_add(x, load(vector_at(b, i, v)), sums[i]);
        }
        store(vector_at(p.c, row, vector), starting_sum(&p, row, vector) + sum_each(sums, count));
    }
}

static void multiply_transposed(const Product *p) {
    for (size_t vector = 0; vector < vectors_for(p->columns); vector++)
        WITH_CONSTANT_VECTORS(smaller(p->columns - vector * LANES, LANES), LANES,
                              dot_products(p, vector, vectors))
}

// Dealing evens before odds, once for each bit of a lane number, transposes a square of groups.
INLINE void transpose_square(View to, View from, size_t rows, size_t columns) {
    Vector square[LANES], dealt[LANES];
    UNROLLED(i, LANES) square[i] = (size_t)i < rows ? load(vector_at(from, i, 0)) : splat(0);
    UNROLLED(level, __builtin_ctz(GROUP)) {
        UNROLLED(i, LANES / 2) {
            int place = 2 * i / GROUP * GROUP + i % (GROUP / 2);
            dealt[place] = evens(square[2 * i], square[2 * i + 1]);
            dealt[place + GROUP / 2] = odds(square[2 * i], square[2 * i + 1]);
        }
        UNROLLED(i, LANES) square[i] = dealt[i];
    }
    UNROLLED(i, LANES - GROUP) { // two of the four small squares change places
        square[i] = SHUFFLE(dealt[i], dealt[i + LANES / 2], LOW_HALF);
        square[i + LANES / 2] = SHUFFLE(dealt[i], dealt[i + LANES / 2], HIGH_HALVES);
    }
    UNROLLED(i, LANES)
        if ((size_t)i < columns) store(vector_at(to, i, 0), square[i]);
}

// `from` need not be padded.
static void transpose(View to, View from, Dims dims) {
    for (size_t row = 0; row < dims.rows; row += LANES)
        for (size_t column = 0; column < dims.columns; column += LANES) {
            View source = {vector_at(from, row, column / LANES), from.stride};
            View target = {vector_at(to, column, row / LANES), to.stride};
            if (row + LANES <= dims.rows && column + LANES <= dims.columns)
                transpose_square(target, source, LANES, LANES);
            else
                transpose_square(target, source, dims.rows - row, dims.columns - column);
        }
}

#endif
