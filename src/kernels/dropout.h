// Zeroes a random share of each row and scales up the rest.
#ifndef NNLUA_KERNELS_DROPOUT_H
#define NNLUA_KERNELS_DROPOUT_H

#include "kernels/vector.h"

// 32-bit lanes for both float types, so that they drop the same units.
typedef uint32_t Hash __attribute__((vector_size(LANES * sizeof(uint32_t))));

// MurmurHash3's finalising steps: every input bit moves every output bit.
INLINE Hash scramble(Hash h) {
    h = (h ^ (h >> 16)) * 0x85ebca6bU;
    h = (h ^ (h >> 13)) * 0xc2b2ae35U;
    return h ^ (h >> 16);
}

static void drop(View to, View from, Dims dims, const Dropout *dropout) {
    const uint32_t golden = 0x9e3779b9U;
    uint32_t threshold = (uint32_t)(dropout->rate * 0x1p32);
    Vector boost = splat((Real)(1 / (1 - dropout->rate)));
    for (size_t row = 0; row < dims.rows; row++) {
        uint32_t row_number = dropout->first_row + (uint32_t)row;
        Hash row_key = scramble((Hash){0} + (dropout->key + row_number * golden));
        for (size_t v = 0; v < vectors_for(dims.columns); v++) {
            Hash column = (Hash){EACH_LANE(ITSELF)} + (uint32_t)(v * LANES);
            Mask kept =
                __builtin_convertvector(scramble(row_key ^ (column * golden)) >= threshold, Mask);
            store(vector_at(to, row, v), load(vector_at(from, row, v)) * keep(kept, boost));
        }
    }
}

#endif
