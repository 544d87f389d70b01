// One epoch of training: shuffle, step through the batches, and go back if that diverges.
#ifndef NNLUA_TRAIN_EPOCH_H
#define NNLUA_TRAIN_EPOCH_H

#include "train/step.h"

typedef struct {
    Examples examples;
    size_t batch;
    double clip;
    Augmentation augmentation;
    uint32_t *order;      // room for a number per row; nullptr turns shuffling off
    uint64_t ordered_for; // the network's epoch, from 1
    double scale;         // the largest size among the examples' numbers
    bool has_started;
    uint64_t last_step;  // of the network, after which to stop; 0 when whole epochs are counted
    const double *rates; // for each step of the next epoch, or nullptr
    size_t rate_count;
} Training;

typedef struct {
    bool finished;
    double loss;  // the mean over the rows, or of the batch at which it stopped
    size_t batch; // from 1
} EpochResult;

// With a last step, an epoch goes on from where the one before had to stop.
// An epoch that does not finish has either been stopped by the caller, and keeps its steps, or
// has diverged, and leaves the network with its last good weights.
EpochResult epoch_run(Network *, Training *);

typedef struct {
    Network *network;
    Training *training;
} Learner;

// Takes a step at each rate with each network. Whole networks make better shares for threads than
// parts of a step do. They must not call back.
void epochs_together(Team *, const Learner *, size_t count, const double *rates, size_t steps);

#endif
