// The vector type, and the few operations that differ between instruction sets.
// The build defines FLOAT_BITS and one ISA_ name. ISA_wide is the 512-bit width without its
// instructions, so that any machine can test it.
#ifndef NNLUA_KERNELS_VECTOR_H
#define NNLUA_KERNELS_VECTOR_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/kernels.h"

#define INLINE [[gnu::always_inline]] static inline
// A loop with a constant count that must vanish, so that its arrays can live in registers.
#if defined(__clang__)
#define UNROLL_FULLY _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed" // it warns when sanitizers or -O1 get in the way
#else
#define UNROLL_FULLY _Pragma("GCC unroll 32")
#endif
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared here
#define UNROLLED(i, count) UNROLL_FULLY for (int i = 0; i < (count); i++)
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

#if FLOAT_BITS == 32
typedef float Real;
typedef int32_t SignedBits;
typedef uint32_t UnsignedBits;
#define BY_TYPE(if_float32, if_float64) if_float32
#else
typedef double Real;
typedef int64_t SignedBits;
typedef uint64_t UnsignedBits;
#define BY_TYPE(if_float32, if_float64) if_float64
#endif

#if defined(ISA_avx512) || defined(ISA_wide)
#define VECTOR_BYTES 64
#define LANES BY_TYPE(16, 8)
#elif defined(ISA_avx2)
#define VECTOR_BYTES 32
#define LANES BY_TYPE(8, 4)
#else
#define VECTOR_BYTES 16
#define LANES BY_TYPE(4, 2)
#endif

#if VECTOR_BYTES == 64 || defined(ISA_neon)
#define REGISTERS 32
#else
#define REGISTERS 16
#endif

#if defined(ISA_avx512)
#define X86(name) PASTE(_mm512_##name, BY_TYPE(_ps, _pd))
#elif defined(ISA_avx2)
#define X86(name) PASTE(_mm256_##name, BY_TYPE(_ps, _pd))
#elif defined(ISA_baseline) && defined(__SSE2__)
#define X86(name) PASTE(_mm_##name, BY_TYPE(_ps, _pd))
#elif defined(ISA_neon)
#define NEON(name) PASTE(name, BY_TYPE(_f32, _f64))
#endif

#if defined(X86)
#include <immintrin.h>
#elif defined(NEON)
#include <arm_neon.h>
#endif

typedef Real Vector [[gnu::vector_size(VECTOR_BYTES)]];
typedef SignedBits Mask [[gnu::vector_size(VECTOR_BYTES)]];
typedef UnsignedBits Bits [[gnu::vector_size(VECTOR_BYTES)]];

// A list of f(0), f(1), ... with an entry for each lane.
#define EACH_OF_2(f) f(0), f(1)
#define EACH_OF_4(f) EACH_OF_2(f), f(2), f(3)
#define EACH_OF_8(f) EACH_OF_4(f), f(4), f(5), f(6), f(7)
#define EACH_OF_16(f) EACH_OF_8(f), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#define EACH_LANE(f) PASTE(EACH_OF_, LANES)(f)
#define ITSELF(lane) (lane)
// Shuffles are quick within a group of lanes, which in AVX2 is half a vector.
#define GROUP (VECTOR_BYTES == 32 ? LANES / 2 : LANES)
#define EVEN(lane)                                                                                 \
    ((lane) / GROUP * GROUP + 2 * (lane) % GROUP + ((lane) % GROUP < GROUP / 2 ? 0 : LANES))
#define ODD(lane) (EVEN(lane) + 1)
#define OTHER_HALF(lane) ((lane) ^ LANES / 2)
#define HIGH_HALVES(lane) (LOW_HALF(lane) + LANES / 2)
#define LOW_HALF(lane) ((lane) + ((lane) < LANES / 2 ? 0 : LANES / 2))
#define HIGH_HALF(lane) ((lane) + LANES / 2)

#define SHUFFLE(a, b, pick) __builtin_shufflevector(a, b, EACH_LANE(pick))

INLINE Vector load(const char *from) {
    Vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(char *to, Vector v) {
    memcpy(to, &v, sizeof v);
}

// To an aligned place, without first reading its line into the cache. `end_stores_past_cache` must
// follow before another thread reads it.
INLINE void store_past_cache(char *to, Vector v) {
#if defined(X86)
    X86(stream)((Real *)to, v);
#else
    store(to, v);
#endif
}

INLINE void end_stores_past_cache() {
#if defined(X86)
    _mm_sfence();
#endif
}

// Stores only the first lanes, if there are so few.
INLINE void store_first(char *to, Vector v, size_t count) {
    if (count >= LANES)
        store(to, v);
    else
#if defined(ISA_avx512)
        X86(mask_storeu)(to, (1U << count) - 1, v);
#else
        memcpy(to, &v, count * sizeof(Real));
#endif
}

INLINE Vector splat(Real x) {
    return x - (Vector){};
}

INLINE Vector broadcast(const char *from) {
    return splat(*(const Real *)from);
}

INLINE Vector choose(Mask mask, Vector yes, Vector no) {
    return (Vector)((mask & (Mask)yes) | (~mask & (Mask)no));
}

INLINE Vector keep(Mask mask, Vector v) {
    return (Vector)(mask & (Mask)v);
}

INLINE Mask lane_numbers() {
    return (Mask){EACH_LANE(ITSELF)};
}

INLINE Mask first_lanes(size_t count) {
    return lane_numbers() < (SignedBits)count;
}

INLINE size_t vectors_for(size_t count) {
    return divide_up(count, LANES);
}

// The lanes of a row's last vector that are not padding.
INLINE Mask tail_lanes(size_t columns) {
    return first_lanes((columns - 1) % LANES + 1);
}

// In each group, every other lane of a followed by b. Sums and transposes are built from these two
// shuffles.
INLINE Vector evens(Vector a, Vector b) {
    return SHUFFLE(a, b, EVEN);
}

INLINE Vector odds(Vector a, Vector b) {
    return SHUFFLE(a, b, ODD);
}

// a × b + c. Spelled out, so that the compiler's choices never change a result.
INLINE Vector multiply_add(Vector a, Vector b, Vector c) {
#if defined(ISA_avx512) || defined(ISA_avx2)
    return X86(fmadd)(a, b, c);
#elif defined(NEON)
    return NEON(vfmaq)(c, a, b);
#else
    return a * b + c;
#endif
}

// The two clamps let a NaN in x through.
INLINE Vector at_least(Vector x, Vector low) {
#if defined(X86)
    return X86(max)(low, x);
#else
    return choose(x < low, low, x);
#endif
}

INLINE Vector at_most(Vector x, Vector high) {
#if defined(X86)
    return X86(min)(high, x);
#else
    return choose(x > high, high, x);
#endif
}

INLINE Vector square_root(Vector x) {
#if defined(X86)
    return X86(sqrt)(x);
#elif defined(NEON)
    return NEON(vsqrtq)(x);
#else
    for (int lane = 0; lane < LANES; lane++) x[lane] = BY_TYPE(sqrtf, sqrt)(x[lane]);
    return x;
#endif
}

// a / b to within a unit in the last place, for a normal b. It leaves the divider free.
INLINE Vector quick_quotient(Vector a, Vector b) {
#if defined(ISA_avx512) && FLOAT_BITS == 32
    Vector inverse = _mm512_rcp14_ps(b), guess = a * inverse;
    return multiply_add(multiply_add(-guess, b, a), inverse, guess);
#else
    return a / b;
#endif
}

// Bit i is set unless lane i is zero.
INLINE uint64_t nonzero_lanes(Vector x) {
#if defined(ISA_avx512)
    return PASTE(X86(cmp), _mask)(x, splat(0), _CMP_NEQ_UQ);
#elif defined(X86)
    return (uint64_t)X86(movemask)((Vector)(x != 0));
#else
    Mask bits = (x != 0) & (((Mask){} + 1) << lane_numbers());
    uint64_t all = 0;
    UNROLLED(lane, LANES) all |= (uint64_t)bits[lane];
    return all;
#endif
}

INLINE Mask is_nan(Vector x) {
    return ~(x <= (Real)INFINITY);
}

// Bit i is set if lane i is.
INLINE uint64_t true_lanes(Mask mask) {
#if defined(X86) && !defined(ISA_avx512)
    return (uint64_t)X86(movemask)((Vector)mask);
#else
    return nonzero_lanes(keep(mask, splat(1)));
#endif
}

INLINE bool any_lane(Mask mask) {
    return true_lanes(mask) != 0;
}

INLINE Vector absolute(Vector x) {
    return keep(~(Mask)splat((Real)-0.0), x);
}

INLINE Mask is_finite(Vector x) {
    return absolute(x) < (Real)INFINITY;
}

// The sum of the lanes, in every lane.
INLINE Vector sum_lanes(Vector v) {
    UNROLLED(level, __builtin_ctz(GROUP)) v = evens(v, v) + odds(v, v);
    return GROUP < LANES ? v + SHUFFLE(v, v, OTHER_HALF) : v;
}

INLINE Vector highest_lane(Vector v) {
    UNROLLED(level, __builtin_ctz(GROUP)) v = at_least(evens(v, v), odds(v, v));
    return GROUP < LANES ? at_least(SHUFFLE(v, v, LOW_HALF), SHUFFLE(v, v, HIGH_HALVES)) : v;
}

// The address of one vector of a row.
INLINE char *vector_at(View view, size_t row, size_t vector) {
    return view.data + row * view.stride + vector * VECTOR_BYTES;
}

#endif
