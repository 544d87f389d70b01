// The maximum or the mean of each window of an image.
#ifndef NNLUA_KERNELS_POOLING_H
#define NNLUA_KERNELS_POOLING_H

#include "kernels/vector.h"

// Gets one vector of a window: the offset of its corner in x, its row in y, and its size.
typedef void WindowStep(const Pooling *, size_t corner, size_t row, size_t v, Dims window);

INLINE void each_window_of(const Pooling *pooling, Dims window, WindowStep *step) {
    const Pooling p = *pooling;
    size_t vectors = vectors_for(p.channels);
    for (size_t line = 0, row = 0; line < p.windows.rows; line++)
        for (size_t column = 0; column < p.windows.columns; column++, row++)
            for (size_t v = 0; v < vectors; v++)
                step(&p, line * p.stride.rows * p.width + column * p.stride.columns, row, v,
                     window);
}

// The usual size is worth loops of a known length.
INLINE void each_window(const Pooling *p, WindowStep *step) {
    if (p->window.rows == 2 && p->window.columns == 2)
        each_window_of(p, (Dims){2, 2}, step);
    else
        each_window_of(p, p->window, step);
}

#define EACH_PLACE(place, p, corner, window)                                                       \
    _Pragma("GCC unroll 2") for (size_t line = 0; line < (window).rows; line++)                    \
        _Pragma("GCC unroll 2") for (size_t i = 0, (place) = (corner) + line * (p)->width;         \
                                     i < (window).columns; i++, (place)++)

INLINE void max_step(const Pooling *p, size_t corner, size_t row, size_t v, Dims window) {
    Vector highest = splat(-INFINITY);
    EACH_PLACE(place, p, corner, window) {
        Vector x = load(vector_at(p->x, place, v));
        highest = choose(is_nan(x), x, at_least(highest, x));
    }
    store(vector_at(p->y, row, v), highest);
}

// The first of equal maxima gets the delta, as in PyTorch.
INLINE void max_step_back(const Pooling *p, size_t corner, size_t row, size_t v, Dims window) {
    Vector highest = load(vector_at(p->y, row, v)), delta = load(vector_at(p->y_delta, row, v));
    EACH_PLACE(place, p, corner, window) {
        Mask wins = load(vector_at(p->x, place, v)) == highest;
        char *to = vector_at(p->x_delta, place, v);
        store(to, p->adds ? load(to) + keep(wins, delta) : keep(wins, delta));
        delta = keep(~wins, delta);
    }
}

INLINE void mean_step(const Pooling *p, size_t corner, size_t row, size_t v, Dims window) {
    Vector total = splat(0);
    EACH_PLACE(place, p, corner, window) total += load(vector_at(p->x, place, v));
    store(vector_at(p->y, row, v), total / (Real)(window.rows * window.columns));
}

INLINE void mean_step_back(const Pooling *p, size_t corner, size_t row, size_t v, Dims window) {
    Vector share = load(vector_at(p->y_delta, row, v)) / (Real)(window.rows * window.columns);
    EACH_PLACE(place, p, corner, window) {
        char *to = vector_at(p->x_delta, place, v);
        store(to, p->adds ? load(to) + share : share);
    }
}

#define POOL_KERNELS(name)                                                                         \
    static void pool_##name(const Pooling *p) {                                                    \
        each_window(p, name##_step);                                                               \
    }                                                                                              \
    static void pool_##name##_back(const Pooling *p) {                                             \
        each_window(p, name##_step_back);                                                          \
    }
POOL_KERNELS(max)
POOL_KERNELS(mean)

#endif
