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
INLINE void tile(const Product *p, size_t row, size_t vector, int rows, int vectors) {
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
#pragma GCC unroll 4 // instructions count when another thread shares the core
    for (size_t left = p->depth; left > 0; left--, a += a_step, b += b_stride) {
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

INLINE int tallest_tile(int vectors) {
    return (int)smaller(TILE_VECTORS * 6 / vectors, MOST_TILE_ROWS);
}

// Covers all rows but an odd last one, for one strip of columns.
INLINE void strip(const Product *p, size_t vector, int vectors) {
    int tallest = tallest_tile(vectors);
    size_t row = 0, even_rows = p->rows & ~(size_t)1;
    // With few terms, starting a tall tile costs more than it saves.
    bool is_shallow = vectors > 1 && p->depth <= 16 && p->rows >= 32;
    bool goes_tall = tallest > 4 && !is_shallow;
    // Two more tiles of 4 keep more sums in flight than a 6 and a 2.
    for (; goes_tall && row + tallest <= even_rows && row + tallest + 2 != even_rows;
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

INLINE void fetch_next_rows(Ahead *ahead) {
    UNROLLED(i, 2) {
        for (size_t at = 0; at < ahead->bytes[i]; at += (size_t)4 * CACHE_LINE)
            UNROLLED(line, 4)
                __builtin_prefetch(ahead->rows[i].data + at + (size_t)line * CACHE_LINE, 0, 2);
        ahead->rows[i].data += ahead->rows[i].stride;
    }
}

INLINE bool can_fetch(const Product *p) {
    return p->ahead && p->rows >= 10 && vectors_for(p->columns) % TILE_VECTORS == 0;
}

// The rows ahead are spread evenly over the tall tiles, since many at once would hold up the
// multiply-adds. Each is fetched whole, since each may lie in another page.
[[gnu::noinline]] static void multiply_fetching(const Product *product) {
    const Product p = *product;
    Ahead ahead = *p.ahead;
    size_t vectors = vectors_for(p.columns), tall_rows = (p.rows - 4) / 6 * 6;
    size_t tiles = tall_rows / 6 * (vectors / TILE_VECTORS), due = 0;
    for (size_t vector = 0; vector < vectors; vector += TILE_VECTORS) {
        for (size_t row = 0; row < tall_rows; row += 6) {
            for (due += ahead.count; due >= tiles; due -= tiles) fetch_next_rows(&ahead);
            tile(&p, row, vector, 6, TILE_VECTORS);
        }
        Product rest = from_row(&p, tall_rows);
        size_t offset = vector * VECTOR_BYTES;
        rest.columns = (size_t)TILE_VECTORS * LANES, rest.b.data += offset, rest.c.data += offset;
        if (p.start.data) rest.start.data += offset;
        multiply_row_pairs(&rest);
    }
    if (p.rows % 2) multiply_last_row(product);
}

#endif
