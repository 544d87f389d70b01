// Scores a network's outputs against targets, a block at a time.
#ifndef NNLUA_CORE_METRICS_H
#define NNLUA_CORE_METRICS_H

#include "core/pass.h"

// Running sums for one output of a regression.
typedef struct {
    double squared_error, absolute_error;
    double mean, spread; // of the targets: their mean, and their squared distances from it
} Errors;

// The class, from 0, that a row of outputs or of targets stands for. One column is a probability
// of the second class.
size_t metrics_class(const Source *, size_t row);

// Both run a pass whose goal is the loss, and give that loss. Both add to zeroed sums.
// `confusion` is classes × classes, actual by predicted.
double metrics_classify(const Pass *, double *confusion, size_t classes);
double metrics_regress(const Pass *, Errors *by_output);

#endif
