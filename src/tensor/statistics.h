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

// A value is *wild* if it is among a few that lie far beyond a wide gap, such as -9999 for no
// reading.
typedef struct {
    double lower, median, upper;
    double
        spread; // between the quartiles; if those are equal, the usual distance of the other values
    double low, high; // the ends of the values that are not wild
    double wild;      // how many are
} Quartiles;

// The quartiles are those of at most `sample` rows, for which there must be room. Gives false if
// the column has no value.
bool statistics_quartiles(const Tensor *, size_t column, double *room, size_t sample, Quartiles *);

typedef struct {
    double sum, largest, present, nonzero; // `largest` is a size
} ColumnSums;

// Adds a table of float64 to the sums.
void statistics_sums(const Tensor *table, ColumnSums *by_column);

#endif
