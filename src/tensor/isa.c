#include "tensor/isa.h"

#define OFFER(name)                                                                                \
    do {                                                                                           \
        extern const Kernels kernels_##name##_32, kernels_##name##_64;                             \
        available[count++] = (Isa){{&kernels_##name##_32, &kernels_##name##_64}};                  \
    } while (0)

size_t isa_list(Isa available[MOST_ISAS]) {
    size_t count = 0;
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    if (avx2 && avx512) OFFER(avx512);
    if (avx2) OFFER(avx2);
#elif defined(__aarch64__)
    OFFER(neon);
#endif
    OFFER(baseline);
    return count;
}
