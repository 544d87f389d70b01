// How well one output puts the rows of a class above the others: the ROC curve, and its area.
#ifndef NNLUA_TRAIN_RANKING_H
#define NNLUA_TRAIN_RANKING_H

#include "tensor/tensor.h"

// A row is positive if its target is `positive`, and does not count if that is NaN.
typedef struct {
    const Tensor *outputs, *targets;
    size_t output, target; // columns
    double positive;
} Scores;

// The shares of the negative and of the positive rows that score at least some number.
typedef struct {
    double false_alarms, hits;
} RocPoint;

typedef struct {
    double auc;                // NaN without both kinds of row
    double hits, false_alarms; // rows at or above the threshold
    size_t points;
} Ranking;

size_t ranking_positives(const Scores *);
// Needs room for a number for each positive row, and a zeroed curve of twice as many points,
// plus 2.
Ranking ranking_of(const Scores *, double threshold, double *room, size_t positives,
                   RocPoint *curve);

#endif
