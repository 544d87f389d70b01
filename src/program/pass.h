// The one pass of rows through a network: forward, and if asked on to the loss and back again.
#ifndef NNLUA_PROGRAM_PASS_H
#define NNLUA_PROGRAM_PASS_H

#include "train/network.h"

// Targets are as wide as the outputs, or else one class number, from 1, for each row.
typedef struct {
    Source inputs, targets;
    const double *weights; // of the rows in the loss, with a mean of 1; NULL when they are equal
    size_t rows;
} Examples;

typedef enum {
    GOAL_OUTPUTS,
    GOAL_LOSS,
    GOAL_DELTAS,
    GOAL_DELTAS_FROM_TARGETS, // the targets are the gradient by the outputs
} Goal;

struct Pass {
    Network *network;
    const Examples *examples;
    const uint32_t *order; // of the examples; NULL keeps their own
    size_t first, rows;    // the batch, in that order
    Goal goal;
    Loss loss;
    bool training, is_traced;
    View results; // if it has data, receives the batch's outputs without padding
};

// Takes the next block of a batch, after `done` rows, through the workspace and leaves it there.
// Adds its rows' losses to `loss`, and returns how many they were.
size_t pass_block(const Pass *, size_t done, double *loss);

// Runs the whole batch, and gives its mean loss.
double pass_all(const Pass *);

// Turns a sum of row losses into the mean.
static inline double pass_mean(const Pass *pass, double total) {
    return total / (double)(pass->rows * loss_terms(pass->loss.id, pass->network->outputs));
}

#endif
