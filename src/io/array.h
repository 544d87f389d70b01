// Binary files that hold one array of numbers: IDX, the format of MNIST, and NumPy's .npy.
#ifndef NNLUA_IO_ARRAY_H
#define NNLUA_IO_ARRAY_H

#include "io/input.h"

enum { MOST_DIMENSIONS = 32 };

typedef struct {
    size_t dimensions, sizes[MOST_DIMENSIONS];
    size_t rows, columns; // all dimensions after the first make up the columns
    bool first_varies_fastest;
    Encoding encoding;
} ArrayHeader;

// These leave the input at the first number.
bool idx_read_header(Input *, ArrayHeader *);
bool npy_read_header(Input *, ArrayHeader *);

// For those two: takes the sizes, if the file can hold that many numbers.
bool array_set_sizes(Input *, ArrayHeader *, const double *sizes, size_t dimensions);

// Reads all numbers, by rows, into floats, doubles or (if they are that in the file) bytes.
bool array_read(Input *, const ArrayHeader *, void *to, size_t number_size);

#endif
