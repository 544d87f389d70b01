// Reads IDX files, the format of MNIST, plain or compressed with gzip.
#ifndef NNLUA_IO_IDX_H
#define NNLUA_IO_IDX_H

#include "io/input.h"

typedef struct {
    size_t rows, columns; // all dimensions after the first make up the columns
    Encoding encoding;
} IdxHeader;

// Reads the header, and leaves the input at the first number.
bool idx_read_header(Input *, IdxHeader *);

#endif
