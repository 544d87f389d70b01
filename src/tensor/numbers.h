// Reads and writes single numbers of a type that is known only at run time.
#ifndef NNLUA_TENSOR_NUMBERS_H
#define NNLUA_TENSOR_NUMBERS_H

#include "kernels/kernels.h"

static inline double number_get(const char *numbers, Dtype dtype, size_t index) {
    if (dtype == DTYPE_FLOAT32) return ((const float *)numbers)[index];
    if (dtype == DTYPE_FLOAT64) return ((const double *)numbers)[index];
    return (uint8_t)numbers[index] / 255.0;
}

// Pixels are never written one by one.
static inline void number_set(char *numbers, Dtype dtype, size_t index, double value) {
    if (dtype == DTYPE_FLOAT32)
        ((float *)numbers)[index] = (float)value;
    else
        ((double *)numbers)[index] = value;
}

static inline char *view_row(View view, size_t row) {
    return view.data + row * view.stride;
}

static inline double source_get(const Source *source, size_t row, size_t column) {
    return number_get(view_row(source->view, row), source->dtype, column);
}

// The column of a row's highest number: the first of equals, or the first NaN.
static inline size_t source_argmax(const Source *source, size_t row) {
    size_t best = 0;
    double highest = source_get(source, row, 0);
    for (size_t column = 1; column < source->columns && highest == highest; column++) {
        double value = source_get(source, row, column);
        if (!(value <= highest)) best = column, highest = value;
    }
    return best;
}

#endif
