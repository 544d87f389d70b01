// Scores a network's outputs against targets, a block at a time.
#ifndef NNLUA_TRAIN_METRICS_H
#define NNLUA_TRAIN_METRICS_H

#include "program/pass.h"

// Running sums for one output of a regression.
typedef struct {
    double squared_error, absolute_error;
    double mean, spread; // of the targets: their mean, and their squared distances from it
    double count;
} Errors;

// The class, from 0, that a row of outputs or of targets stands for. One column is a probability
// of the second class, which is chosen from the threshold on. NaN is no threshold.
size_t metrics_class(const Source *, size_t row, double threshold);

// A cell of the confusion matrix, with classes from 1. Most cells of a large one stay empty, so
// they are kept in a hash table.
typedef struct {
    double actual, predicted, count;
} Confusion;

// The size of that table.
size_t metrics_confusions(size_t classes, size_t rows);

// Both run a pass whose goal is the loss, and give that loss. Both add to zeroed sums.
double metrics_classify(const Pass *, Confusion *, size_t classes, double threshold);
double metrics_regress(const Pass *, Errors *by_output);

#endif
