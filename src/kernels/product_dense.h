// The matrix product, a register tile at a time.
#ifndef NNLUA_KERNELS_PRODUCT_DENSE_H
#define NNLUA_KERNELS_PRODUCT_DENSE_H

#include "kernels/vector.h"

enum {
    TILE_VECTORS = REGISTERS / 8, // with 6 rows, three quarters of the registers hold sums
    WIDEST_STRIP = TILE_VECTORS > 3 ? TILE_VECTORS : 3,
    MOST_TILE_ROWS = 8,
};

INLINE Vector starting_sum(const Product *p, size_t row, size_t vector) {
    return p->start.data ? load(vector_at(p->start, row, vector)) : splat(0);
}

// The part of a product from a row on.
INLINE Product from_row(const Product *p, size_t row) {
    Product rest = *p;
    rest.rows -= row, rest.a = view_from_row(p->a, row), rest.c = view_from_row(p->c, row);
    if (p->start.data) rest.start = view_from_row(p->start, row);
    return rest;
}

// `rows` and `vectors` are constants, so the sums stay in registers for the whole depth.
// With each term it may fetch one line of the cache from rows that will be needed later.
INLINE void fetching_tile(const Product *p, size_t row, size_t vector, int rows, int vectors,
                          const View *ahead) {
    Vector sums[MOST_TILE_ROWS][PANEL_VECTORS];
    if (p->start.data &&
        p->start.stride == 0) { // spares a shallow product the addressing of each row
        UNROLLED(r, rows)
            UNROLLED(v, vectors) sums[r][v] = starting_sum(p, 0, vector + v);
    } else {
        UNROLLED(r, rows)
            UNROLLED(v, vectors) sums[r][v] = starting_sum(p, row + r, vector + v);
    }

    const char *a = vector_at(p->a, row, 0), *b = vector_at(p->b, 0, vector);
    size_t a_stride = p->a.stride, a_step = p->a_step, b_stride = p->b.stride;
    View later = ahead ? *ahead : (View){};
#pragma GCC unroll 4 // instructions count when another thread shares the core
    for (size_t left = p->depth; left > 0; left--, a += a_step, b += b_stride) {
        if (ahead) __builtin_prefetch(later.data, 0, 2), later.data += later.stride;
        Vector weights[PANEL_VECTORS];
        UNROLLED(v, vectors) weights[v] = load(b + (size_t)v * VECTOR_BYTES);
        UNROLLED(r, rows) {
            Vector x = broadcast(a + r * a_stride);
            UNROLLED(v, vectors) sums[r][v] = multiply_add(x, weights[v], sums[r][v]);
        }
    }
    View c = {vector_at(p->c, row, vector), p->c.stride};
    UNROLLED(r, rows) {
        UNROLLED(v, vectors) store(vector_at(c, 0, v), sums[r][v]);
        c.data += c.stride;
    }
}

INLINE void tile(const Product *p, size_t row, size_t vector, int rows, int vectors) {
    fetching_tile(p, row, vector, rows, vectors, nullptr);
}

INLINE int tallest_tile(int vectors) {
    return (int)smaller(TILE_VECTORS * 6 / vectors, MOST_TILE_ROWS);
}

// Covers all rows but an odd last one, for one strip of columns.
INLINE void strip(const Product *p, size_t vector, int vectors) {
    int tallest = tallest_tile(vectors);
    size_t row = 0, even_rows = p->rows & ~(size_t)1;
    // With few terms, starting a tall tile costs more than it saves.
    bool is_shallow = tallest == 4 || (vectors > 1 && p->depth <= 16 && p->rows >= 32);
    // Two more tiles of 4 keep more sums in flight than a 6 and a 2.
    for (; !is_shallow && row + tallest <= even_rows && row + tallest + 2 != even_rows;
         row += tallest)
        tile(p, row, vector, tallest, vectors);
    for (; row + 4 <= even_rows; row += 4) tile(p, row, vector, 4, vectors);
    if (row < even_rows) tile(p, row, vector, 2, vectors);
}

// Turns a count of vectors into a constant.
#define WITH_CONSTANT_VECTORS(count, most, statement)                                              \
    UNROLLED(below, most) {                                                                        \
        int vectors = below + 1;                                                                   \
        if ((count) == (size_t)vectors) (statement);                                               \
    }

// A last strip of one vector would wait for its loads. Three are taken instead, which leaves two or
// none.
INLINE size_t strip_width(size_t vectors_left) {
    return vectors_left == TILE_VECTORS + 1 ? 3 : smaller(vectors_left, TILE_VECTORS);
}

[[gnu::noinline]] static void multiply_row_pairs(const Product *p) {
    size_t total = vectors_for(p->columns);
    for (size_t vector = 0, width = 0; vector < total; vector += width) {
        width = strip_width(total - vector);
        WITH_CONSTANT_VECTORS(width, WIDEST_STRIP, strip(p, vector, vectors))
    }
}

// A single row takes the whole width at once, to have enough sums in flight.
[[gnu::noinline]] static void multiply_last_row(const Product *p) {
    WITH_CONSTANT_VECTORS(vectors_for(p->columns), PANEL_VECTORS,
                          tile(p, p->rows - 1, 0, 1, vectors));
}

// Among many, an odd row is better off with four others, since alone it waits for the weights.
[[gnu::noinline]] static void multiply_odd_rows(const Product *p) {
    enum { ROWS = 5 };
    Product even = *p;
    even.rows -= ROWS;
    multiply_row_pairs(&even);
    for (size_t vector = 0; vector < vectors_for(p->columns); vector += TILE_VECTORS)
        tile(p, even.rows, vector, ROWS, TILE_VECTORS);
}

INLINE void sum_vectors(char *to, View from, size_t rows, bool adds, int vectors) {
    Vector sums[PANEL_VECTORS];
    UNROLLED(v, vectors) sums[v] = adds ? load(to + (size_t)v * VECTOR_BYTES) : splat(0);
    for (size_t row = 0; row < rows; row++)
        UNROLLED(v, vectors) sums[v] += load(vector_at(from, row, v));
    UNROLLED(v, vectors) store(to + (size_t)v * VECTOR_BYTES, sums[v]);
}

static void sum_columns(char *to, View from, Dims dims, bool adds) {
    WITH_CONSTANT_VECTORS(vectors_for(dims.columns), PANEL_VECTORS,
                          sum_vectors(to, from, dims.rows, adds, vectors));
}

INLINE void multiply_dense(const Product *p) {
    if (p->rows % 2 && p->rows >= 9 && vectors_for(p->columns) % TILE_VECTORS == 0) {
        multiply_odd_rows(p);
        return;
    }
    if (p->rows > 1) multiply_row_pairs(p);
    if (p->rows % 2) multiply_last_row(p);
}

// The first tiles of the first strips each fetch one column of the lines ahead.
[[gnu::noinline]] static void multiply_fetching(const Product *p) {
    enum { LINE = 64, STRIP = TILE_VECTORS * LANES };
    size_t first = round_up(p->ahead[0].bytes, LINE), fetched = 0;
    for (size_t column = 0; column < p->columns; column += STRIP) {
        size_t row = 0, offset = column * sizeof(Real);
        for (; row + 6 + (row ? 4 : 0) <= p->rows && fetched < first + p->ahead[1].bytes;
             row += 6, fetched += LINE) {
            View ahead = p->ahead[fetched >= first].rows;
            ahead.data += fetched >= first ? fetched - first : fetched;
            fetching_tile(p, row, column / LANES, 6, TILE_VECTORS, &ahead);
        }
        Product rest = from_row(p, row);
        rest.columns = STRIP, rest.b.data += offset, rest.c.data += offset;
        if (p->start.data) rest.start.data += offset;
        if (rest.rows > 1) multiply_row_pairs(&rest);
    }
    if (p->rows % 2) multiply_last_row(p);
}

#endif
