// Memory is sized first and then carved: the same code runs twice, the first time with no base.
#ifndef NNLUA_TENSOR_ARENA_H
#define NNLUA_TENSOR_ARENA_H

#include "kernels/kernels.h"

typedef struct {
    char *base; // aligned to WIDEST_VECTOR, or nullptr while measuring
    size_t used;
} Arena;

static inline void *arena_take(Arena *arena, size_t bytes) {
    char *start = arena->base ? arena->base + arena->used : nullptr;
    arena->used += round_up(bytes, WIDEST_VECTOR);
    return start;
}

static inline size_t padded_bytes(const Kernels *kernels, size_t columns) {
    return round_up(columns, kernels->lanes) * kernels->size;
}

// Long rows get an odd number of cache lines, so that a column spreads over the whole cache.
static inline size_t row_stride(const Kernels *kernels, size_t columns) {
    size_t stride = padded_bytes(kernels, columns);
    return stride >= 512 ? round_up(stride, 64) | 64 : stride;
}

static inline View arena_take_rows(Arena *arena, const Kernels *kernels, Dims dims) {
    size_t stride = row_stride(kernels, dims.columns);
    return (View){arena_take(arena, dims.rows * stride), stride};
}

#endif
