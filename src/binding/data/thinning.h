// Reduces any number of points to what a picture of some size can show.
#ifndef NNLUA_BINDING_DATA_THINNING_H
#define NNLUA_BINDING_DATA_THINNING_H

#include "tensor/tensor.h"

// Maps low..high, or their logarithms, onto 0..pixels.
typedef struct {
    double low, high, pixels;
    bool is_log;
} Axis;

typedef struct {
    double x, y;
} Point;

typedef struct {
    const Tensor *x, *y; // of one size; without x, the points are numbered from 1
    Axis across, up;
} Series;

// The range of the numbers that an axis can show. If there are none, lowest is above highest.
Extent thinning_bounds(const Tensor *, bool is_log);

// The next two fill `kept` and return the count, or more than `room` if that is too little.

// Keeps the ends and the extremes within each column of pixels. A NaN point marks a gap.
size_t thinning_line(const Series *, Point *kept, size_t room);
// Keeps one point in each pixel. `seen` is a zeroed byte for each, with a row and a column to
// spare.
size_t thinning_points(const Series *, Point *kept, size_t room, char *seen);

#endif
