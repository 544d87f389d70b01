// What each column of a table is like. NaN stands for a missing value.
#ifndef NNLUA_TENSOR_STATISTICS_H
#define NNLUA_TENSOR_STATISTICS_H

#include "tensor/tensor.h"

// All doubles, so that a list of them is a tensor.
typedef struct {
    double present, zeros, fractions; // how many numbers are each
    double lowest, highest, mean, deviation;
} ColumnFacts;

void statistics_of(const Tensor *, ColumnFacts *by_column);

typedef struct {
    double sum, largest, present, nonzero; // `largest` is a size
} ColumnSums;

// Adds a table of float64 to the sums.
void statistics_sums(const Tensor *table, ColumnSums *by_column);

#endif
