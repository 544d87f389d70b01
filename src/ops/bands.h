// Where only outputs are wanted, a large image goes through a run of convolutions a *band* of lines
// at a time. The values between them then hold only a window of lines, which stays in the cache.
// The last convolution does the work, and asks the one before it for the lines that it needs.
#ifndef NNLUA_OPS_BANDS_H
#define NNLUA_OPS_BANDS_H

#include "ops/patches.h"

enum { MOST_IN_BANDS = 16 }; // convolutions before the last

// The convolution before one that takes bands.
static inline const Node *giver_of(const Node *node) {
    for (node = node->inputs[0]; !node->gives_bands;) node = node->inputs[0];
    return node;
}

// For one example.
void bands_forward(const Node *last, const Slice *, View to);

// From convolution.c. A band is like a smaller image, with a geometry of its own.
bool convolution_suits_bands(const Node *);
void convolution_fill(const Node *, const Slice *, const Geometry *, View image, View to);

#endif
