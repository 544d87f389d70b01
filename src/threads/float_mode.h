// Denormal numbers slow long Adam runs many times over, so networks compute with them flushed to
// zero. The mode belongs to a thread, and is put back before any of the caller's code runs.
#ifndef NNLUA_THREADS_FLOAT_MODE_H
#define NNLUA_THREADS_FLOAT_MODE_H

#include <stdint.h>

typedef uint64_t FloatMode;

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

static inline void float_mode_restore(FloatMode mode) {
#if defined(__x86_64__)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#else
    (void)mode;
#endif
}

// Returns the mode to restore.
static inline FloatMode float_mode_flush() {
    FloatMode mode = 0;
#if defined(__x86_64__)
    const FloatMode flush_results = 1U << 15, flush_inputs = 1U << 6;
    mode = _mm_getcsr();
    float_mode_restore(mode | flush_results | flush_inputs);
#elif defined(__aarch64__)
    const FloatMode flush = 1U << 24;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    float_mode_restore(mode | flush);
#endif
    return mode;
}

#endif
