// The generator: SplitMix64, whose whole state is one number.
#ifndef NNLUA_TENSOR_RANDOM_H
#define NNLUA_TENSOR_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

// From 0 up to, but not including, 1.
static inline double random_uniform(Random *random) {
    return (double)(int64_t)(random_bits(random) >> 11) * 0x1p-53;
}

static inline size_t random_below(Random *random, size_t limit) {
    return (size_t)(random_uniform(random) * (double)limit);
}

// What a stream of numbers is for. Streams are derived from a seed and a count, so a network
// repeats its training from those alone.
typedef enum {
    FOR_WEIGHTS,
    FOR_SHUFFLING,
    FOR_DROPOUT,
    FOR_SPLITTING,
    FOR_RESEEDING,
    FOR_AUGMENTING
} Purpose;

Random random_stream(uint64_t seed, Purpose purpose, uint64_t count);
double random_normal(Random *random);
void random_normals(Random *random, double *to, size_t count);
// Fills `order` with 0 .. count - 1, shuffled.
void random_order(Random *random, uint32_t *order, size_t count);

#endif
