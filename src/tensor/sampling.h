// Orders rows for splitting, so that every stretch of the order is a fair sample.
#ifndef NNLUA_TENSOR_SAMPLING_H
#define NNLUA_TENSOR_SAMPLING_H

#include "tensor/arena.h"
#include "tensor/random.h"

// Shuffles the rows and, given each one's class from 0, spreads every class evenly through the
// order. The first row of each class comes as early as it can, so a rare class reaches training.
// Called twice: see arena.h.
void sampling_order(Random *, const uint32_t *classes, size_t class_count, uint32_t *order,
                    size_t rows, Arena *);

#endif
