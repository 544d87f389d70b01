// Compares backpropagation with finite differences.
#ifndef NNLUA_TRAIN_GRADCHECK_H
#define NNLUA_TRAIN_GRADCHECK_H

#include "program/pass.h"

typedef struct {
    double error;
    size_t parameter;
} GradientError;

// The network should be float64. `gradient` is scratch of its `gradient_bytes`.
GradientError gradcheck(const Pass *, char *gradient);

#endif
