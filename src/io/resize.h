// Stretching an image, by a triangle filter that widens as it shrinks, so that every pixel counts.
#ifndef NNLUA_IO_RESIZE_H
#define NNLUA_IO_RESIZE_H

#include "io/image.h"

// Gives new pixels from malloc; the same ones if they have that size; or nullptr for lack of
// memory.
uint8_t *resize(uint8_t *pixels, ImageSize, size_t height, size_t width);

#endif
