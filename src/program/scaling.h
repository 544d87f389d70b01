// Between the user's units and the network's: standardised numbers, one input for each category,
// and a scaled target. It works in float64, as rows enter and leave the pass.
#ifndef NNLUA_PROGRAM_SCALING_H
#define NNLUA_PROGRAM_SCALING_H

#include "kernels/kernels.h"

typedef struct {
    size_t columns;
    const double *categories; // how many each column has; 0 for numbers
    // For each input: (number - offset) × factor, and what stands in for a missing value.
    const double *offsets, *factors, *fills;
    // For each output, or NULL: the user's number is output × spread + center.
    const double *centers, *spreads;
    bool leaves_pixels; // as they are, so that they can take the quick way in
} Scaling;

// Each fills one row of a type from one row of a source. A category is a number from 1, and
// anything else in its place counts as missing.
void scaling_encode(const Scaling *, char *to, Dtype, const Source *, size_t row);
void scaling_scale_target(const Scaling *, char *to, Dtype, const Source *, size_t row);
void scaling_scale_gradient(const Scaling *, char *to, Dtype, const Source *, size_t row);

static inline bool scales_outputs(const Scaling *scaling) {
    return scaling && scaling->centers;
}

static inline double scaling_unscale(const Scaling *scaling, size_t output, double value) {
    return scales_outputs(scaling) ? value * scaling->spreads[output] + scaling->centers[output]
                                   : value;
}

#endif
