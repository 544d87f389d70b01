// Prints one core's float32 multiply-add peak in GFLOP/s.
#include <stdio.h>

#include "threads/pool.h"

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
// Many short tries outlast a slow spell of the machine.
enum { CHAINS = 12, ROUNDS = 1000000, TRIES = 1500 };

typedef float Vector [[gnu::vector_size(LANES * sizeof(float))]];

static volatile float factor = 0.999F, sink;

int main() {
    double best = 1e9;
    for (int try = 0; try < TRIES; try++) {
        Vector sums[CHAINS], a = factor - (Vector){}, b = a / 2;
        for (int i = 0; i < CHAINS; i++) sums[i] = a * (float)i;
        double start = clock_seconds();
        for (int round = 0; round < ROUNDS; round++)
#pragma GCC unroll 12
            for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * a + b;
        for (int i = 0; i < CHAINS; i++) sink = sums[i][0];
        double seconds = clock_seconds() - start;
        if (seconds < best) best = seconds;
    }
    printf("%.1f\n", 2.0 * LANES * CHAINS * ROUNDS / best / 1e9);
}
