// Products whose left side is read out of an image through two tables of offsets, so that its
// patches are never copied.
#ifndef NNLUA_KERNELS_CONVOLUTION_H
#define NNLUA_KERNELS_CONVOLUTION_H

#include "kernels/finish.h"
#include "kernels/product_dense.h"

enum { CACHED_VECTORS = 24 * 1024 / VECTOR_BYTES }; // of b, that stay in the first-level cache

// Rows past the last repeat it, and are not stored.
INLINE void gathered_tile(const Patches *p, size_t row, size_t vector, int rows, int vectors) {
    Vector sums[MOST_TILE_ROWS][WIDEST_STRIP];
    const char *a[MOST_TILE_ROWS], *b = vector_at(p->b, 0, vector);
    size_t last = p->rows - 1, b_stride = p->b.stride;
    UNROLLED(r, rows) {
        size_t own = smaller(row + r, last);
        a[r] = p->image + p->row_offsets[own];
        UNROLLED(v, vectors)
            sums[r][v] = p->start.data ? load(vector_at(p->start, own, vector + v)) : splat(0);
    }
#pragma GCC unroll 2
    for (const size_t *term = p->term_offsets, *end = term + p->depth; term < end;
         term++, b += b_stride) {
        Vector weights[WIDEST_STRIP];
        UNROLLED(v, vectors) weights[v] = load(b + (size_t)v * VECTOR_BYTES);
        UNROLLED(r, rows) {
            Vector x = broadcast(a[r] + *term);
            UNROLLED(v, vectors) sums[r][v] = multiply_add(x, weights[v], sums[r][v]);
        }
    }
    View c = {vector_at(p->c, row, vector), p->c.stride};
    UNROLLED(v, vectors) {
        Finisher finisher = finisher_for(&p->finish, vector + v);
        UNROLLED(r, rows) sums[r][v] = finished(finisher, sums[r][v]);
    }
    UNROLLED(r, rows) {
        if (row + r > last) break;
        UNROLLED(v, vectors) store(vector_at(c, r, v), sums[r][v]);
    }
}

INLINE void gathered_strip(const Patches *p, size_t vector, int vectors) {
    int tallest = tallest_tile(vectors);
    size_t row = 0;
    for (; row + 4 < p->rows; row += tallest) gathered_tile(p, row, vector, tallest, vectors);
    if (row < p->rows) gathered_tile(p, row, vector, 4, vectors);
}

// Each width has a function to itself: within one, the compiler runs out of registers.
#define STRIP_OF(vectors)                                                                          \
    static void strip_of_##vectors(const Patches *p, size_t vector) {                              \
        if ((vectors) <= WIDEST_STRIP) gathered_strip(p, vector, vectors);                         \
    }
STRIP_OF(1)
STRIP_OF(2)
STRIP_OF(3)
STRIP_OF(4)

static void multiply_patches(const Patches *whole) {
    static void (*const strips[])(const Patches *, size_t) = {strip_of_1, strip_of_2, strip_of_3,
                                                              strip_of_4};
    size_t total = vectors_for(whole->columns);
    for (size_t vector = 0, width = 0; vector < total; vector += width) {
        width = strip_width(total - vector);
        size_t blocks = divide_up(whole->depth * width, CACHED_VECTORS);
        Patches part = *whole;
        for (size_t block = 1, done = 0; block <= blocks; block++, done += part.depth) {
            part.depth = whole->depth * block / blocks - done;
            part.term_offsets = whole->term_offsets + done;
            part.b = view_from_row(whole->b, done);
            part.finish = block == blocks ? whole->finish : (Finish){};
            strips[width - 1](&part, vector);
            part.start = part.c;
        }
    }
}

// Each row of c is `depth` terms, in runs of `columns` that lie together in the image.
static void add_patches(const Patches *patches) {
    const Patches p = *patches;
    size_t last = vectors_for(p.columns) - 1;
    Mask tail = tail_lanes(p.columns);
    for (size_t row = 0; row < p.rows; row++)
        for (size_t term = 0; term < p.depth; term += p.columns) {
            char *to = p.image + p.row_offsets[row] + p.term_offsets[term];
            const char *from = vector_at(p.c, row, 0) + term * sizeof(Real);
            for (size_t v = 0; v < last; v++, to += VECTOR_BYTES, from += VECTOR_BYTES)
                store(to, load(to) + load(from));
            store(to, load(to) + keep(tail, load(from)));
        }
}

#endif
