// The exponential, the logarithm, the sine and the normal distribution, from which all else is
// derived.
#ifndef NNLUA_KERNELS_ELEMENTARY_H
#define NNLUA_KERNELS_ELEMENTARY_H

#include "kernels/vector.h"

#define MANTISSA_BITS BY_TYPE(23, 52)
#define EXPONENT_BIAS BY_TYPE(127, 1023)
#define REAL_MAX BY_TYPE(FLT_MAX, DBL_MAX)
#define REAL_MIN BY_TYPE(FLT_MIN, DBL_MIN)
// Adding this rounds a number to a whole one, which then stands in the low bits of the sum.
#define ROUNDER BY_TYPE(0x1.8p23F, 0x1.8p52)
// ln 2 in two parts, the first so short that its whole multiples are exact.
#define LN2_HIGH BY_TYPE(0x1.62e4p-1F, 0x1.62e42feep-1)
#define LN2_LOW BY_TYPE(0x1.7f7d1cp-20F, 0x1.a39ef35793c76p-33)

// Horner's rule on the even and the odd terms at once, which halves the wait for the result.
INLINE Vector polynomial(Vector x, const double *coefficients, int terms) {
    Vector square = x * x;
    Vector part[2];
    UNROLLED(i, terms) {
        int power = terms - 1 - i;
        Vector coefficient = splat((Real)coefficients[power]);
        part[power % 2] = i < 2 ? coefficient : multiply_add(part[power % 2], square, coefficient);
    }
    return multiply_add(part[1], x, part[0]);
}

// factor × x = power × ln 2 + factor × rest. The factor is a power of two, and costs nothing.
typedef struct {
    Vector rest;
    Bits exponent; // the power plus the bias, in its low bits
} Reduced;

// Without `exactly`, the error grows with the power. That is harmless where the power is negative
// and the result is added to 1; in tanh, which is flat by then; and where x itself is rounded.
INLINE Reduced reduce(Vector x, Real factor, bool exactly) {
    Vector shifted = multiply_add(x, splat(factor * (Real)M_LOG2E), splat(ROUNDER + EXPONENT_BIAS));
    Vector whole = shifted - (ROUNDER + EXPONENT_BIAS);
    Vector rest = multiply_add(whole, splat((exactly ? -LN2_HIGH : (Real)-M_LN2) / factor), x);
    return (Reduced){exactly ? multiply_add(whole, splat(-LN2_LOW / factor), rest) : rest,
                     (Bits)shifted};
}

// e^rest - 1. For float32 the series is a minimax fit, which saves a term; so too in `pade`.
INLINE Vector excess(Vector rest) {
    static const double series[] = {
#if FLOAT_BITS == 32
        0.499999981, 0.166665432, 0.0416672018, 0.00836658066, 0.0013882511
#else
        1. / 2,         1. / 6,         1. / 24,     1. / 120,     1. / 720,
        1. / 5040,      1. / 40320,     1. / 362880, 1. / 3628800, 1. / 39916800,
        1. / 479001600, 1. / 6227020800
#endif
    };
    return multiply_add(rest * rest, polynomial(rest, series, sizeof series / sizeof *series),
                        rest);
}

// The q for which e^(factor × rest) = (q + rest) / (q - rest). It is much shorter to find than the
// excess, so it suits a formula that divides anyway.
INLINE Vector pade(Vector rest, Real factor) {
    static const double series[] = {// of rest × coth(rest / 2), from the highest even power down
#if FLOAT_BITS == 32
                                    -0.00276597043, 0.166666176, 2
#else
                                    -691. / 653837184000,
                                    1. / 23950080,
                                    -1. / 604800,
                                    1. / 15120,
                                    -1. / 360,
                                    1. / 6,
                                    2
#endif
    };
    enum { TERMS = sizeof series / sizeof *series };
    Real scale = 1 / factor;
    UNROLLED(i, TERMS - 1) scale *= factor * factor;
    Vector q = splat((Real)series[0] * scale);
    UNROLLED(i, TERMS - 1) {
        scale /= factor * factor;
        q = multiply_add(q, rest * rest, splat((Real)series[i + 1] * scale));
    }
    return q;
}

INLINE Vector with_exponent(Bits exponent) {
    return (Vector)(exponent << MANTISSA_BITS);
}

// Here 2^power becomes exactly zero.
INLINE Vector above_underflow(Vector x) {
    return at_least(x, splat((Real)(-EXPONENT_BIAS * M_LN2)));
}

// e^x for x <= 0. Results too small to be normal numbers may come out as zero.
INLINE Vector exp_of_negative(Vector x) {
    Reduced e = reduce(above_underflow(x), 1, true);
    Vector scale = with_exponent(e.exponent);
    return multiply_add(scale, excess(e.rest), scale);
}

INLINE Vector expm1_of_negative(Vector x) {
    Reduced e = reduce(above_underflow(x), 1, false);
    Vector scale = with_exponent(e.exponent);
    return multiply_add(scale, excess(e.rest), scale - 1);
}

// e^x for any x. The power is applied in halves, since it may not fit an exponent whole.
INLINE Vector exponential(Vector x) {
    Vector limit = splat(BY_TYPE(110, 760));
    Reduced e = reduce(at_most(at_least(x, -limit), limit), 1, true);
    Bits both = e.exponent - (Bits)splat(ROUNDER) + EXPONENT_BIAS, half = both >> 1;
    return (1 + excess(e.rest)) * with_exponent(half) * with_exponent(both - half);
}

// ln x for a positive normal x, from x = 2^power × (1 + f) and the series of atanh(f / (2 + f)).
INLINE Vector log_of_normal(Vector x) {
    static const double series[] = {2. / 3,  2. / 5,  2. / 7,  2. / 9,  2. / 11,
                                    2. / 13, 2. / 15, 2. / 17, 2. / 19, 2. / 21};
    Bits power = (Bits)((Mask)((Bits)x - (Bits)splat((Real)M_SQRT1_2)) >> MANTISSA_BITS);
    Vector f = (Vector)((Bits)x - (power << MANTISSA_BITS)) - 1;
    Vector whole = (Vector)((Bits)splat(ROUNDER) + power) - ROUNDER;
    Vector s = f / (2 + f);
    Vector tail = s * s * polynomial(s * s, series, BY_TYPE(4, 10));
    Vector small = multiply_add(whole, splat(LN2_LOW), multiply_add(s, tail - f, f));
    return multiply_add(whole, splat(LN2_HIGH), small) +
           x * 0; // the last term carries a NaN through
}

INLINE Vector logarithm(Vector x) {
    Mask tiny = x < REAL_MIN;
    Vector result = log_of_normal(choose(tiny, x * (Real)0x1p64, x));
    result -= keep(tiny, splat((Real)(64 * M_LN2)));
    result = choose(x > REAL_MAX, x, result);
    return choose(x > 0, result, choose(x == 0, splat(-INFINITY), splat(NAN)));
}

// ln(1 + x) for -1 < x <= 1. The second term gives back what rounding 1 + x lost.
INLINE Vector log_of_one_plus(Vector x) {
    Vector rounded = 1 + x;
    return log_of_normal(rounded) + (x - (rounded - 1)) / rounded;
}

// sin(x + quarters × π/2) for x below SMALL_ANGLE. π/2 is taken off in three parts, the first two
// so short that their multiples are exact.
#define SMALL_ANGLE BY_TYPE(4096, 1e6)
INLINE Vector sine_of_small(Vector x, unsigned quarters) {
    static const double sines[] = {1,
                                   -1. / 6,
                                   1. / 120,
                                   -1. / 5040,
                                   1. / 362880,
                                   -1. / 39916800,
                                   1. / 6227020800,
                                   -1. / 1307674368000,
                                   1. / 355687428096000};
    static const double cosines[] = {1,
                                     -1. / 2,
                                     1. / 24,
                                     -1. / 720,
                                     1. / 40320,
                                     -1. / 3628800,
                                     1. / 479001600,
                                     -1. / 87178291200,
                                     1. / 20922789888000};
    Vector shifted = multiply_add(x, splat((Real)M_2_PI), splat(ROUNDER)),
           whole = shifted - ROUNDER;
    Vector rest = x - whole * BY_TYPE(0x1.92p0F, 0x1.921fb544p0);
    rest -= whole * BY_TYPE(0x1.fb4p-12F, 0x1.0b4611a6p-34);
    rest -= whole * BY_TYPE(0x1.4442d2p-24F, 0x1.3198a2e037073p-69);
    Bits quarter = (Bits)shifted + quarters;
    Vector size = choose((quarter & 1) != 0, polynomial(rest * rest, cosines, BY_TYPE(6, 9)),
                         rest * polynomial(rest * rest, sines, BY_TYPE(5, 9)));
    return (Vector)((Bits)size ^ ((quarter & 2) << (FLOAT_BITS - 2)));
}

INLINE Vector sine(Vector x, unsigned quarters) {
    Vector result = sine_of_small(x, quarters);
    if (!any_lane(absolute(x) > SMALL_ANGLE)) return result;
    for (int lane = 0; lane < LANES; lane++)
        if (fabs((double)x[lane]) > SMALL_ANGLE)
            result[lane] = (Real)(quarters ? cos((double)x[lane]) : sin((double)x[lane]));
    return result;
}

// The standard normal distribution at z: its share beyond z and below z, and its density.
typedef struct {
    Vector distance; // |z|, up to where the tail is exactly zero
    Vector tail, below, density;
} Normal;

// One division serves both the exponential and the fit.
INLINE Normal normal_distribution(Vector z) {
    // A minimax fit of tail(a) × e^(a²/2), as a ratio of polynomials.
#if FLOAT_BITS == 32
    static const double above[] = {0.5, 0.434999472, 0.180776033, 0.0397988835, 0.00399078145},
                        under[] = {1,           1.66788375,   1.19232737,
                                   0.462973506, 0.0997685343, 0.0100032592};
#else
    static const double above[] = {0.5,
                                   0.773772361620112579,
                                   0.59244458300521594,
                                   0.28818485139967299,
                                   0.0971824378261894444,
                                   0.0234639173357595243,
                                   0.00405550595898886882,
                                   0.000485504300677622268,
                                   0.0000368052343590807857,
                                   1.36554486370484723e-6},
                        under[] = {1,
                                   2.3454292840430843,
                                   2.55627098020356891,
                                   1.70922572937500157,
                                   0.778788144032521604,
                                   0.253581365810585332,
                                   0.0600254520660668843,
                                   0.0102579029336357059,
                                   0.00122040172111969034,
                                   0.0000922570410964899494,
                                   3.42291336565152356e-6};
#endif
    Vector a = at_most(absolute(z), splat(BY_TYPE(13.27F, 37.66)));
    Reduced e = reduce(a * a, (Real)-0.5, false);
    Vector q = pade(e.rest, (Real)-0.5),
           divisor = polynomial(a, under, sizeof under / sizeof *under);
    Vector share = (q + e.rest) / ((q - e.rest) * divisor), scale = with_exponent(e.exponent);
    Vector tail = share * polynomial(a, above, sizeof above / sizeof *above) * scale;
    return (Normal){a, tail, choose(z < 0, tail, 1 - tail),
                    share * divisor * scale * (Real)(M_SQRT1_2 * M_2_SQRTPI / 2)};
}

#endif
