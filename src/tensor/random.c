#include "tensor/random.h"

#include <math.h>

Random random_stream(uint64_t seed, Purpose purpose, uint64_t count) {
    Random random = {seed};
    random.state = random_bits(&random) + purpose;
    random.state = random_bits(&random) + count;
    return (Random){random_bits(&random)};
}

// Leva's ratio of uniforms: two ellipses settle nearly every draw without a logarithm.
double random_normal(Random *random) {
    for (;;) {
        double u = 1 - random_uniform(random), v = 1.7156 * (random_uniform(random) - 0.5);
        double x = u - 0.449871, y = fabs(v) + 0.386595;
        double q = x * x + y * (0.19600 * y - 0.25472 * x);
        if (q < 0.27597 || (q <= 0.27846 && v * v <= -4 * u * u * log(u))) return v / u;
    }
}

void random_order(Random *random, uint32_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(random, i + 1);
        order[i] = (uint32_t)i;
        order[i] = order[other];
        order[other] = (uint32_t)i;
    }
}
