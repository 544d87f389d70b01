#include "tensor/random.h"

#include <math.h>

Random random_stream(uint64_t seed, Purpose purpose, uint64_t count) {
    Random random = {seed};
    random.state = random_bits(&random) + purpose;
    random.state = random_bits(&random) + count;
    return (Random){random_bits(&random)};
}

// Leva's ratio of uniforms: two ellipses settle nearly every draw without a logarithm.
// A draw that is turned down is written too, and then overwritten, as a branch would be
// mispredicted.
void random_normals(Random *random, double *to, size_t count) {
    Random own = *random;
    for (size_t done = 0; done < count;) {
        double u = 1 - random_uniform(&own), v = 1.7156 * (random_uniform(&own) - 0.5);
        double x = u - 0.449871, y = fabs(v) + 0.386595;
        double q = x * x + y * (0.19600 * y - 0.25472 * x);
        to[done] = v / u;
        if (fabs(q - 0.2772) < 0.0013) q = v * v <= -4 * u * u * log(u) ? 0 : 1;
        done += q < 0.2772;
    }
    *random = own;
}

double random_normal(Random *random) {
    double drawn;
    random_normals(random, &drawn, 1);
    return drawn;
}

void random_order(Random *random, uint32_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(random, i + 1);
        order[i] = (uint32_t)i;
        order[i] = order[other];
        order[other] = (uint32_t)i;
    }
}
