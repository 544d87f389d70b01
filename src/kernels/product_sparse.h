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
            Bits bits = {0}, bit = bits + 1;
            for (size_t k = first; k < smaller(first + FLOAT_BITS, p->depth); k++, bit += bit)
                bits |= bit & (Bits)(load(p->a.data + k * p->a_step + v * VECTOR_BYTES) != 0);
            UnsignedBits lanes[LANES];
            memcpy(lanes, &bits, sizeof bits);
            for (int lane = 0; lane < LANES; lane++)
                masks[v * LANES + lane] |= (uint64_t)lanes[lane] << first;
        }
    }
}

INLINE void masked_rows(const Product *product, const uint64_t *masks, int vectors) {
    const Product p = *product;
    for (size_t row = 0; row < p.rows; row++) {
        Vector sums[PANEL_VECTORS];
        UNROLLED(v, vectors) sums[v] = starting_sum(&p, row, v);
        const char *a = vector_at(p.a, row, 0);
        for (uint64_t terms = masks[row]; terms; terms &= terms - 1) {
            size_t k = (size_t)__builtin_ctzll(terms);
            Vector x = broadcast(a + k * p.a_step);
            UNROLLED(v, vectors) sums[v] = multiply_add(x, load(vector_at(p.b, k, v)), sums[v]);
        }
        UNROLLED(v, vectors) store(vector_at(p.c, row, v), sums[v]);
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

static __attribute__((noinline)) void multiply_sparse(const Product *whole) {
    for (size_t row = 0; row < whole->rows; row += MASKED_ROWS) {
        Product part = *whole;
        part.rows = smaller(whole->rows - row, MASKED_ROWS);
        part.c = view_from_row(whole->c, row);
        if (part.start.data) part.start = view_from_row(whole->start, row);
        for (size_t k = 0; k < whole->depth; k += DEPTH_BLOCK) {
            part.depth = smaller(whole->depth - k, DEPTH_BLOCK);
            part.a.data = vector_at(whole->a, row, 0) + k * whole->a_step;
            part.b = view_from_row(whole->b, k);
            multiply_masked(&part);
            part.start = part.c;
        }
    }
}

// Judges from a few whole vectors of `a`, spread along its diagonal.
static __attribute__((noinline)) bool has_enough_zeros(const Product *p) {
    enum { SAMPLES = 128 / LANES };
    bool by_rows = p->a_step == sizeof(Real);
    View lines = by_rows ? p->a : (View){p->a.data, p->a_step};
    size_t count = by_rows ? p->rows : p->depth, vectors = (by_rows ? p->depth : p->rows) / LANES;
    if (vectors == 0 || p->a_step == 0) return false;
    size_t nonzero = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        Vector sample = load(vector_at(lines, i * count / SAMPLES, i * vectors / SAMPLES));
        nonzero += (size_t)__builtin_popcountll(nonzero_lanes(sample));
    }
    // A term costs about as much as 11 vectors of a dense tile, however narrow the panel is.
    return nonzero * 11 < (size_t)SAMPLES * LANES * vectors_for(p->columns);
}

static void multiply(const Product *p) {
    bool worth_a_look =
        p->depth >= DEPTH_BLOCK / 2 && p->columns > (size_t)LANES * PANEL_VECTORS / 2;
    if (worth_a_look && has_enough_zeros(p))
        multiply_sparse(p);
    else
        multiply_dense(p);
}

#endif
