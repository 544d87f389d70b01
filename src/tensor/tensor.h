// A matrix of numbers in rows without padding, and arithmetic on such matrices.
// Each operation fills a result that already has the right shape, using the kernels of its type.
#ifndef NNLUA_TENSOR_TENSOR_H
#define NNLUA_TENSOR_TENSOR_H

#include "kernels/kernels.h"
#include "tensor/arena.h"
#include "tensor/numbers.h"
#include "threads/team.h"

typedef struct {
    size_t rows, columns;
    Dtype dtype;
    char *data;
} Tensor;

static inline size_t tensor_count(const Tensor *tensor) {
    return tensor->rows * tensor->columns;
}

static inline View tensor_view(const Tensor *tensor) {
    return (View){tensor->data, tensor->columns * dtype_size(tensor->dtype)};
}

// Up to so many of its rows, in its own memory.
static inline Tensor tensor_rows(const Tensor *tensor, size_t first, size_t most) {
    return (Tensor){smaller(tensor->rows - first, most), tensor->columns, tensor->dtype,
                    view_row(tensor_view(tensor), first)};
}

static inline Source tensor_source(const Tensor *tensor) {
    return (Source){tensor_view(tensor), tensor->columns, tensor->dtype};
}

static inline double tensor_get(const Tensor *tensor, size_t row, size_t column) {
    return number_get(tensor->data, tensor->dtype, row * tensor->columns + column);
}

static inline void tensor_set(const Tensor *tensor, size_t row, size_t column, double value) {
    number_set(tensor->data, tensor->dtype, row * tensor->columns + column, value);
}

// Each operand has the result's shape, or is one row or one column of it, or one number.
void tensor_combine(const Kernels *, Operator, const Tensor *result, const Tensor *a,
                    const Tensor *b);
// The upper triangle whose transpose times itself is a symmetric float64 matrix. Where rounding has
// left that singular, it is the factor of a slightly larger one. The result starts as zeros.
void tensor_cholesky(const Tensor *result, const Tensor *matrix);
// Turns float64 rows, in groups, to right angles with each other. Each keeps its length.
void tensor_orthogonalise(const Tensor *);
void tensor_transpose(const Kernels *, const Tensor *result, const Tensor *tensor);
// The place of the highest number, reading row by row: the first of equals, or the first NaN.
size_t tensor_argmax(const Kernels *, const Tensor *);
Extent tensor_extent(const Kernels *, Team *, const Tensor *);
// The sum of the terms.
double tensor_loss(const Kernels *, LossId, const Tensor *predicted, const Tensor *targets);

// These need scratch memory, so each is called twice: see arena.h.
void tensor_matmul(const Kernels *, Team *, const Tensor *result, const Tensor *a, const Tensor *b,
                   Arena *);
void tensor_activate(const Kernels *, ActivationId, const Tensor *result, const Tensor *sums,
                     Arena *);

#endif
