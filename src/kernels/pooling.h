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
    if (!p->winners.data) return;
    // The first of equal maxima wins, as in PyTorch: this counts the places before it.
    Mask winner = {}, is_before = ~winner;
    EACH_PLACE(place, p, corner, window) {
        is_before &= load(vector_at(p->x, place, v)) != highest;
        winner -= is_before;
    }
    store(vector_at(p->winners, row, v), (Vector)(p->rectified ? winner | (highest <= 0) : winner));
}

INLINE void max_step_back(const Pooling *p, size_t corner, size_t row, size_t v, Dims window) {
    Vector delta = load(vector_at(p->y, row, v));
    Mask winner = (Mask)load(vector_at(p->winners, row, v));
    SignedBits count = 0;
    EACH_PLACE(place, p, corner, window) {
        Vector share = keep(winner == count++, delta);
        char *to = vector_at(p->x, place, v);
        store(to, p->adds ? load(to) + share : share);
    }
}

INLINE void mean_step(const Pooling *p, size_t corner, size_t row, size_t v, Dims window) {
    Vector total = splat(0);
    EACH_PLACE(place, p, corner, window) total += load(vector_at(p->x, place, v));
    store(vector_at(p->y, row, v), total / (Real)(window.rows * window.columns));
}

INLINE void mean_step_back(const Pooling *p, size_t corner, size_t row, size_t v, Dims window) {
    Vector share = load(vector_at(p->y, row, v)) / (Real)(window.rows * window.columns);
    EACH_PLACE(place, p, corner, window) {
        char *to = vector_at(p->x, place, v);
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
