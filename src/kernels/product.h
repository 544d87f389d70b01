// Chooses the quickest way to a matrix product. All ways give the same bits.
#ifndef NNLUA_KERNELS_PRODUCT_H
#define NNLUA_KERNELS_PRODUCT_H

#include "kernels/product_sparse.h"
#include "kernels/transposed.h"

enum { PANEL_WIDTH = PANEL_VECTORS * LANES, SAMPLED_NUMBERS = 256 };

// The share of non-zero numbers, out of SAMPLED_NUMBERS, in whole vectors along a diagonal.
INLINE size_t sample_diagonal(View lines, Dims dims, size_t numbers) {
    size_t vectors = dims.columns / LANES, samples = numbers / LANES, nonzero = 0;
    if (vectors == 0) return SAMPLED_NUMBERS;
    for (size_t i = 0; i < samples; i++) {
        Vector sample = load(vector_at(lines, i * dims.rows / samples, i * vectors / samples));
        nonzero += (size_t)__builtin_popcountll(nonzero_lanes(sample));
    }
    return nonzero * (SAMPLED_NUMBERS / numbers);
}

// A rough sample will do if it meets no zero, or for a few rows, where a wrong guess costs little.
INLINE size_t sample_nonzero(View lines, Dims dims) {
    size_t rough = sample_diagonal(lines, dims, SAMPLED_NUMBERS / 4);
    if (rough == SAMPLED_NUMBERS || dims.rows < DEPTH_BLOCK / 2) return rough;
    return sample_diagonal(lines, dims, SAMPLED_NUMBERS);
}

// In units where the dense way costs SAMPLED_NUMBERS. Each term that is not skipped costs as much
// as 11 vectors of a dense tile, however narrow the panel is.
INLINE size_t cost_of_skipping(size_t nonzero, size_t columns) {
    return nonzero * 11 / vectors_for(smaller(columns, PANEL_WIDTH));
}

// Skips the zeros of b, by computing the transpose: cᵀ = bᵀ × aᵀ. A weight gradient has its ReLU
// deltas on that side. A few rows left over would cost as much as a full panel, so they go densely.
[[gnu::noinline]] static void multiply_flipped(const Product *p) {
    alignas(VECTOR_BYTES) char storage[PANEL_WIDTH * PANEL_VECTORS * VECTOR_BYTES];
    View flipped = {storage, (size_t)PANEL_VECTORS * VECTOR_BYTES};
    for (size_t row = 0; row < p->rows; row += PANEL_WIDTH) {
        size_t rows = smaller(p->rows - row, PANEL_WIDTH);
        if (row > 0 && rows <= PANEL_WIDTH / 2) {
            Product rest = from_row(p, row);
            multiply_dense(&rest);
            return;
        }
        multiply_sparse(&(Product){.rows = p->columns,
                                   .columns = rows,
                                   .depth = p->depth,
                                   .a = {p->b.data, sizeof(Real)},
                                   .a_step = p->b.stride,
                                   .b = {vector_at(p->a, row, 0), p->a_step},
                                   .c = flipped});
        transpose(view_from_row(p->c, row), flipped, (Dims){p->columns, rows});
    }
}

[[gnu::noinline]] static void multiply_large(const Product *p) {
    bool by_rows = p->a_step == sizeof(Real);
    size_t in_a = by_rows ? sample_nonzero(p->a, (Dims){p->rows, p->depth})
                          : sample_nonzero((View){p->a.data, p->a_step}, (Dims){p->depth, p->rows});
    size_t sparse = cost_of_skipping(in_a, p->columns), flipped = SAMPLED_NUMBERS;
    if (!by_rows && !p->start.data) {
        enum { DEPTH_WORTH_OF_TRANSPOSING = 10 };
        flipped = cost_of_skipping(sample_nonzero(p->b, (Dims){p->depth, p->columns}), p->rows) +
                  (size_t)SAMPLED_NUMBERS * DEPTH_WORTH_OF_TRANSPOSING / p->depth;
    }
    bool is_dense = smaller(sparse, flipped) >= SAMPLED_NUMBERS;
    if (is_dense && can_fetch(p))
        multiply_fetching(p);
    else if (is_dense)
        multiply_dense(p);
    else if (flipped < sparse)
        multiply_flipped(p);
    else
        multiply_sparse(p);
}

static void multiply(const Product *p) {
    if (p->depth >= DEPTH_BLOCK / 2 && p->columns > PANEL_WIDTH / 2)
        multiply_large(p);
    else
        multiply_dense(p);
}

#endif
