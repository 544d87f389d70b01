// Initialisers: the distributions that first weights are drawn from.
#ifndef NNLUA_OPS_INIT_H
#define NNLUA_OPS_INIT_H

#include <math.h>

#include "tensor/random.h"

// With none, the weights start at zero and nothing is drawn.
typedef enum {
    INIT_NONE,
    INIT_HE,
    INIT_GLOROT,
    INIT_LECUN,
    INIT_ZEROS,
    INIT_UNIFORM,
    INIT_NORMAL
} InitKind;

typedef struct {
    InitKind kind;
    double first, second; // low and high, or mean and standard deviation
} Init;

// Spells out the rules that depend on a unit's fan. Each is uniform, with its author's variance.
static inline Init init_for_fan(Init init, size_t fan_in, size_t fan_out) {
    double variance = 0;
    switch (init.kind) {
    case INIT_HE: variance = 2 / (double)fan_in; break;
    case INIT_GLOROT: variance = 2 / (double)(fan_in + fan_out); break;
    case INIT_LECUN: variance = 1 / (double)fan_in; break;
    case INIT_ZEROS: break;
    default: return init;
    }
    double limit = sqrt(3 * variance);
    return (Init){INIT_UNIFORM, -limit, limit};
}

// Takes the result of init_for_fan.
static inline double init_draw(Init init, Random *random) {
    if (init.kind == INIT_NORMAL) return init.first + init.second * random_normal(random);
    return init.first + (init.second - init.first) * random_uniform(random);
}

#endif
