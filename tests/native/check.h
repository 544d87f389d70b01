// What the kernel checks share: matrices with poison around them, and a count of failures.
#ifndef NNLUA_TESTS_CHECK_H
#define NNLUA_TESTS_CHECK_H

#include <math.h>

#include "tensor/numbers.h"
#include "tensor/random.h"

// Beyond its padding a matrix holds NaN, which spoils any result that reads it.
typedef struct {
    View view;
    Dims dims;
} Matrix;

extern const Kernels *under_test;
extern Random generator;

// Uniform on -2..2, with a share of zeros. All matrices last until `release_matrices`.
Matrix random_matrix(size_t rows, size_t columns, double zeros, bool padded);
void release_matrices();
double at(Matrix, size_t row, size_t column);
void put(Matrix, size_t row, size_t column, double value);

double epsilon();
void expect_near(const char *what, double actual, long double expected, long double tolerance);
// The padding is zero, and nothing beyond it was written.
void expect_padding(const char *what, Matrix);

void check_products();
void check_functions();
void check_arrays();
void check_wiring();
void check_images();
void check_sequences();

#endif
