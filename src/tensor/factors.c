// Factors of float64 matrices, for the searches.
#include <float.h>
#include <math.h>
#include <string.h>

#include "tensor/tensor.h"

typedef double Pair [[gnu::vector_size(16), gnu::aligned(8)]];

// Takes a few rows, each times its number in column `first`, off another from that column on.
[[gnu::always_inline]] static inline void eliminate(double *restrict row,
                                                    const double *restrict above, size_t count,
                                                    size_t first, size_t n) {
    size_t j = first;
    for (; j + 2 <= n; j += 2) {
        Pair rest = *(Pair *)(row + j);
        _Pragma("GCC unroll 8") for (size_t k = 0; k < count; k++) rest -=
            above[k * n + first] * *(const Pair *)(above + k * n + j);
        *(Pair *)(row + j) = rest;
    }
    for (size_t k = 0; j < n && k < count; k++) row[j] -= above[k * n + first] * above[k * n + j];
}

void tensor_cholesky(const Tensor *result, const Tensor *matrix) {
    enum { AT_ONCE = 8 };
    size_t n = matrix->rows;
    double *factor = (double *)result->data;
    for (size_t i = 0; i < n; i++) {
        double *row = factor + i * n, own = tensor_get(matrix, i, i);
        memcpy(row + i, (const double *)matrix->data + i * n + i, (n - i) * sizeof *row);
        size_t above = 0;
        for (; above + AT_ONCE <= i; above += AT_ONCE)
            eliminate(row, factor + above * n, AT_ONCE, i, n);
        for (; above < i; above++) eliminate(row, factor + above * n, 1, i, n);
        double least = fmax(own, 1e-200) * 1e-15;
        if (!(row[i] > least)) memset(row + i, 0, (n - i) * sizeof *row), row[i] = least;
        double scale = 1 / sqrt(row[i]);
        for (size_t j = i; j < n; j++) row[j] *= scale;
    }
}

static double dot(const double *a, const double *b, size_t n) {
    double total = 0;
    for (size_t j = 0; j < n; j++) total += a[j] * b[j];
    return total;
}

// Gram and Schmidt's method. Small groups keep its cost in proportion to the rows.
void tensor_orthogonalise(const Tensor *tensor) {
    enum { LARGEST_GROUP = 16 };
    size_t n = tensor->columns, group = smaller(n, LARGEST_GROUP);
    double squares[LARGEST_GROUP];
    for (size_t i = 0; i < tensor->rows; i++) {
        size_t place = i % group;
        double *row = (double *)tensor->data + i * n;
        const double *first = row - place * n;
        squares[place] = fmax(dot(row, row, n), DBL_MIN);
        for (size_t k = 0; k < place; k++) {
            double share = dot(row, first + k * n, n) / squares[k];
            for (size_t j = 0; j < n; j++) row[j] -= share * first[k * n + j];
        }
        double scale = sqrt(squares[place]) / sqrt(fmax(dot(row, row, n), DBL_MIN));
        for (size_t j = 0; j < n; j++) row[j] *= scale;
    }
}
