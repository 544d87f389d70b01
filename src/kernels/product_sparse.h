// The matrix product, skipping the zeros of `a`. It adds the other terms in the dense order, so
// the choice between the two never changes a result.
#ifndef NNLUA_KERNELS_PRODUCT_SPARSE_H
#define NNLUA_KERNELS_PRODUCT_SPARSE_H

#include "kernels/product_dense.h"

enum { MASKED_ROWS = 256 };

// Bit k is set unless number k is zero, for up to 64 contiguous numbers.
INLINE uint64_t nonzero_terms(const char *numbers, size_t count) {
    uint64_t bits = 0;
    if (count == DEPTH_BLOCK) {
        UNROLLED(v, DEPTH_BLOCK / LANES)
            bits |= nonzero_lanes(load(numbers + (size_t)v * VECTOR_BYTES)) << (v * LANES);
        return bits;
    }
    for (size_t v = 0; v < vectors_for(count); v++)
        bits |= nonzero_lanes(load(numbers + v * VECTOR_BYTES)) << (v * LANES);
    return bits & (((uint64_t)1 << count) - 1);
}

// The same masks when `a` is stored by columns: each lane collects the bits of one row.
static void mask_columns(const Product *p, uint64_t *masks) {
    for (size_t v = 0; v < vectors_for(p->rows); v++) {
        UNROLLED(lane, LANES) masks[v * LANES + lane] = 0;
        for (size_t first = 0; first < p->depth; first += FLOAT_BITS) {
            Bits bits = {}; // a true lane is -1, so taking it off sets the lowest bit
#pragma GCC unroll 4
            for (size_t k = smaller(first + FLOAT_BITS, p->depth); k > first; k--) {
                Vector x = load(p->a.data + (k - 1) * p->a_step + v * VECTOR_BYTES);
                bits += bits - (Bits)(x != 0);
            }
            UnsignedBits lanes[LANES];
            memcpy(lanes, &bits, sizeof bits);
            for (int lane = 0; lane < LANES; lane++)
                masks[v * LANES + lane] |= (uint64_t)lanes[lane] << first;
        }
    }
}

// Adds the lowest of `terms` to a row's sums, and returns the rest.
INLINE uint64_t add_term(const Product *p, size_t row, uint64_t terms, Vector *sums, int vectors) {
    size_t k = (size_t)__builtin_ctzll(terms);
    Vector x = broadcast(vector_at(p->a, row, 0) + k * p->a_step);
    UNROLLED(v, vectors) sums[v] = multiply_add(x, load(vector_at(p->b, k, v)), sums[v]);
    return terms & (terms - 1);
}

// The processor cannot foresee terms that come by masks, so each row fetches one of the next block.
INLINE void finish_row(const Product *p, size_t row, uint64_t terms, Vector *sums, int vectors) {
    if (p->ahead && p->rows >= DEPTH_BLOCK / 2 && row < p->ahead->count)
        for (int at = 0; at < vectors * VECTOR_BYTES; at += CACHE_LINE)
            __builtin_prefetch(vector_at(p->ahead->rows[0], row, 0) + at, 0, 2);
    while (terms) terms = add_term(p, row, terms, sums, vectors);
    UNROLLED(v, vectors) store(vector_at(p->c, row, v), sums[v]);
}

INLINE void masked_rows(const Product *product, const uint64_t *masks, int vectors) {
    const Product p = *product;
    size_t row = 0;
    Vector sums[PANEL_VECTORS], next_sums[PANEL_VECTORS];
    // Two rows side by side, where the registers allow, hide each other's waits for the cache.
    for (; REGISTERS > 16 && row + 2 <= p.rows; row += 2) {
        UNROLLED(v, vectors) sums[v] = starting_sum(&p, row, v);
        UNROLLED(v, vectors) next_sums[v] = starting_sum(&p, row + 1, v);

        uint64_t terms = masks[row], next_terms = masks[row + 1];
        while (terms && next_terms) {
            terms = add_term(&p, row, terms, sums, vectors);
            next_terms = add_term(&p, row + 1, next_terms, next_sums, vectors);
        }
        finish_row(&p, row, terms, sums, vectors);
        finish_row(&p, row + 1, next_terms, next_sums, vectors);
    }
    for (; row < p.rows; row++) {
        UNROLLED(v, vectors) sums[v] = starting_sum(&p, row, v);

        finish_row(&p, row, masks[row], sums, vectors);
    }
}

// At most MASKED_ROWS rows and DEPTH_BLOCK terms.
static void multiply_masked(const Product *p) {
    uint64_t masks[MASKED_ROWS];
    if (p->a_step == sizeof(Real))
        for (size_t row = 0; row < p->rows; row++)
            masks[row] = nonzero_terms(vector_at(p->a, row, 0), p->depth);
    else
        mask_columns(p, masks);
    WITH_CONSTANT_VECTORS(vectors_for(p->columns), PANEL_VECTORS, masked_rows(p, masks, vectors))
}

[[gnu::noinline]] static void multiply_sparse(const Product *whole) {
    for (size_t row = 0; row < whole->rows; row += MASKED_ROWS) {
        Product part = from_row(whole, row);
        part.rows = smaller(part.rows, MASKED_ROWS);
        for (size_t k = 0; k < whole->depth; k += DEPTH_BLOCK) {
            part.depth = smaller(whole->depth - k, DEPTH_BLOCK);
            part.a.data = vector_at(whole->a, row, 0) + k * whole->a_step;
            part.b = view_from_row(whole->b, k);
            multiply_masked(&part);
            part.start = part.c;
        }
    }
}

#endif
