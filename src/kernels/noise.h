// Dropout and noise.
#ifndef NNLUA_KERNELS_NOISE_H
#define NNLUA_KERNELS_NOISE_H

#include "kernels/elementary.h"

// 32-bit lanes for both float types, so that they drop the same units.
typedef uint32_t Hash [[gnu::vector_size(LANES * sizeof(uint32_t))]];

// MurmurHash3's finalising steps: every input bit moves every output bit.
INLINE Hash scramble(Hash h) {
    h = (h ^ (h >> 16)) * 0x85ebca6bU;
    h = (h ^ (h >> 13)) * 0xc2b2ae35U;
    return h ^ (h >> 16);
}

static const uint32_t GOLDEN = 0x9e3779b9U;

INLINE Hash key_of_row(const Draw *draw, size_t row) {
    return scramble((Hash){} + (draw->key + (draw->first_row + (uint32_t)row) * GOLDEN));
}

INLINE Hash random_lanes(Hash row_key, size_t vector) {
    Hash column = (Hash){EACH_LANE(ITSELF)} + (uint32_t)(vector * LANES);
    return scramble(row_key ^ (column * GOLDEN));
}

// Zeroes a share of each row and scales up the rest.
static void drop(View to, View from, Dims dims, const Draw *draw) {
    uint32_t threshold = (uint32_t)(draw->rate * 0x1p32);
    Vector boost = splat((Real)(1 / (1 - draw->rate)));
    for (size_t row = 0; row < dims.rows; row++) {
        Hash row_key = key_of_row(draw, row);
        for (size_t v = 0; v < vectors_for(dims.columns); v++) {
            Mask kept = __builtin_convertvector(random_lanes(row_key, v) >= threshold, Mask);
            store(vector_at(to, row, v), load(vector_at(from, row, v)) * keep(kept, boost));
        }
    }
}

// Above 0 and below 1.
INLINE Vector uniform_from(Hash bits) {
    typedef int32_t Whole [[gnu::vector_size(sizeof(Hash))]];
    return (__builtin_convertvector((Whole)(bits >> 9), Vector) + (Real)0.5) * (Real)0x1p-23;
}

// Box and Muller's way.
static void draw_normal(View to, Dims dims, const Draw *draw) {
    for (size_t row = 0; row < dims.rows; row++) {
        Hash row_key = key_of_row(draw, row);
        for (size_t v = 0; v < vectors_for(dims.columns); v++) {
            Hash bits = random_lanes(row_key, v);
            Vector radius = square_root(-2 * log_of_normal(uniform_from(bits)));
            Vector angle = uniform_from(scramble(bits + GOLDEN)) * (Real)(2 * M_PI);
            store(vector_at(to, row, v),
                  keep(first_lanes(dims.columns - v * LANES), radius * sine_of_small(angle, 0)));
        }
    }
}

#endif
