// A convolution of 3 × 3 with a stride of 1, in 16 multiplications for 2 × 2 pixels instead of 36.
// Pixels and weights are transformed into 16 planes, and each plane is one plain product.
#ifndef NNLUA_OPS_WINOGRAD_H
#define NNLUA_OPS_WINOGRAD_H

#include "ops/patches.h"

// It goes by the shapes alone, so that results repeat.
bool winograd_suits(const Geometry *, const Panels *weights);
// Makes room for the transformed weights, and gives the bytes of scratch that it needs.
size_t winograd_carve(Geometry *, const Panels *weights, Arena *);
void winograd_prepare(const Geometry *, const Panels *weights, bool goes_back);

void winograd_to_patches(const Convolution *, const char *bias, Finish);
void winograd_to_image(const Convolution *);
// Fills `weights` with their gradient.
void winograd_to_weights(const Convolution *);

#endif
