// Notices when training runs away, and goes back to the last good weights.
//
// Training goes in stretches: an epoch of `fit`, or some calls of `step`. The weights at the start
// of a stretch are good if its loss stays near the lowest so far.
#ifndef NNLUA_TRAIN_GUARD_H
#define NNLUA_TRAIN_GUARD_H

#include "program/pass.h"
#include "train/optimizer.h"

typedef struct Network Network;

typedef struct {
    Optimizer optimizer;
    uint64_t epochs;
    size_t epoch_rows;
    alignas(WIDEST_VECTOR) char numbers[]; // the parameters, and then the moments
} Snapshot;

typedef struct {
    Snapshot *latest, *good; // from the start of this stretch, and of the last good one
    size_t snapshot_bytes;
    bool has_good, has_seen_loss;
    double plausible_loss; // for this data and the first weights
    double lowest_loss, previous_loss;
    // Of the data that those two were measured on. The rows are zero for `step`.
    size_t data_rows;
    double data_scale;
    // Of the stretch that `step` is in.
    size_t steps;
    double total_loss;
} Guard;

// For when the snapshots no longer suit the optimizer, or the losses no longer compare.
static inline void guard_restart(Guard *guard) {
    guard->has_good = false;
    guard->steps = 0;
}

// For when the weights have been changed by other means than training.
static inline void guard_reset(Guard *guard) {
    guard_restart(guard);
    guard->has_seen_loss = false;
    guard->plausible_loss = 0;
}

// Says what training is about to see. `scale` is the largest size among its numbers.
void guard_expect(Guard *, size_t rows, double scale);

// These enclose a stretch. `opening_loss` is another estimate of its first weights' loss.
void guard_begin(Network *);
void guard_end(Guard *, double mean_loss, double opening_loss);

// Takes a step, unless its loss has run away or the update overflows.
bool guard_step(Network *, const Pass *, double clip, double *loss);
// After a step has failed, puts back the snapshot that does well on the pass's rows.
void guard_recover(Network *, const Pass *);

// All of the above, for a step that is part of no epoch.
bool guard_lone_step(Network *, const Pass *, double clip, double scale, double *loss);

#endif
