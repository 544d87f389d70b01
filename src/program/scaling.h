// Between the user's units and the network's: the inputs that each column gives, and a scaled
// target. It works in float64, as rows enter and leave the pass.
#ifndef NNLUA_PROGRAM_SCALING_H
#define NNLUA_PROGRAM_SCALING_H

#include "kernels/kernels.h"

// What an input makes of z = (value - offset) × factor. The first two are then *bounded*: past
// `low` or `high` they bend, and gain at most 1 more.
typedef enum {
    INPUT_NUMBER,   // z
    INPUT_LOG,      // ln(1 + |z|), with the sign of z
    INPUT_CYCLE,    // sin 2πz
    INPUT_CATEGORY, // the factor if the value is the offset, and otherwise 0
    INPUT_MISSING,  // 0
    INPUT_KINDS,
} InputKind;

// How one input comes from a column, counted from 1. All doubles, so that a list is a tensor.
typedef struct {
    double column, kind, offset, factor, low, high;
    double fill; // for a missing value: NaN, or a category that has no input
} InputRule;

typedef struct {
    size_t columns, inputs;
    const InputRule *rules; // by column, with any categories first and in order
    // For each output, or nullptr: the user's number is output × spread + center, or the floor.
    const double *centers, *spreads, *floors;
    bool leaves_pixels; // as they are, so that they can take the quick way in
    size_t starts[];    // each column's first rule, and then their count
} Scaling;

// Each fills one row of a type from one row of a source.
void scaling_encode(const Scaling *, char *to, Dtype, const Source *, size_t row);
void scaling_scale_target(const Scaling *, char *to, Dtype, const Source *, size_t row);
void scaling_scale_gradient(const Scaling *, char *to, Dtype, const Source *, size_t row);

// Of an input by its column. A category or a missing value has none.
double scaling_slope(const InputRule *, double value);
// Either may be nullptr.
bool scaling_equal(const Scaling *, const Scaling *, size_t outputs);

static inline bool scales_outputs(const Scaling *scaling) {
    return scaling && scaling->centers;
}

static inline double scaling_unscale(const Scaling *scaling, size_t output, double value) {
    if (!scales_outputs(scaling)) return value;
    value = value * scaling->spreads[output] + scaling->centers[output];
    return value < scaling->floors[output] ? scaling->floors[output] : value;
}

#endif
