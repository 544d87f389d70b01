#include "train/optimizer.h"

#include <math.h>

#define NAME(name, ...) #name,
const char *const optimizer_names[] = {OPTIMIZERS(NAME)};

void optimizer_set_steps(Optimizer *optimizer, uint64_t steps) {
    optimizer->steps = steps;
    optimizer->update.beta1_power = pow(optimizer->update.beta1, (double)steps);
    optimizer->update.beta2_power = pow(optimizer->update.beta2, (double)steps);
}

void optimizer_configure(Optimizer *optimizer, OptimizerId id, const Update *settings) {
    Optimizer old = *optimizer;
    *optimizer = (Optimizer){.id = id, .update = *settings, .lr = settings->lr};
    optimizer_set_steps(optimizer, id == old.id ? old.steps : 0);
    // The running products differ from pow in their last bits, and a run must carry on exactly.
    if (optimizer->steps && settings->beta1 == old.update.beta1 &&
        settings->beta2 == old.update.beta2) {
        optimizer->update.beta1_power = old.update.beta1_power;
        optimizer->update.beta2_power = old.update.beta2_power;
    }
}
