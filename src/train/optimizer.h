// An optimizer's settings, and the counts that it keeps between steps.
#ifndef NNLUA_TRAIN_OPTIMIZER_H
#define NNLUA_TRAIN_OPTIMIZER_H

#include "kernels/kernels.h"

typedef struct {
    OptimizerId id;
    Update update; // its `lr` is the scheduled rate
    double lr;
    uint64_t steps;
} Optimizer;

extern const char *const optimizer_names[OPTIMIZER_COUNT];

// How many blocks the size of the parameters it needs.
static inline size_t optimizer_moments(const Optimizer *optimizer) {
    return update_moments(optimizer->id, &optimizer->update);
}

// Takes new settings, and keeps the counts unless the kind changes.
void optimizer_configure(Optimizer *, OptimizerId, const Update *settings);
void optimizer_set_steps(Optimizer *, uint64_t steps);

static inline void optimizer_advance(Optimizer *optimizer) {
    Update *u = &optimizer->update;
    u->first_step = optimizer->steps++ == 0;
    u->beta1_power *= u->beta1;
    u->beta2_power *= u->beta2;
}

#endif
