// A convolution to so few channels that most of each vector would be padding. Several neighbouring
// patches go as one wider patch, whose weights are shifted copies side by side.
#ifndef NNLUA_OPS_NARROW_H
#define NNLUA_OPS_NARROW_H

#include "ops/patches.h"

// How many patches to take together; 1 if that would gain nothing.
size_t narrow_count(const Geometry *, const Panels *weights);
// After geometry_carve. Gives the bytes of scratch that it needs after the bordered images.
size_t narrow_carve(Geometry *, const Panels *weights, size_t tile, Arena *);
void narrow_prepare(const Geometry *, const Panels *weights, const char *bias);

void narrow_to_patches(const Convolution *, char *bordered, Finish);
// Fills `weights` with their gradient.
void narrow_to_weights(const Convolution *, char *bordered);

#endif
