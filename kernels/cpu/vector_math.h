// exp, log and sincos on vectors, inlined so that a kernel's values stay in registers.
#pragma once

#include "base/error.h"
#include "kernels/cpu/vector.h"
#include "kernels/kernels.h"

#if REAL_BITS == 64
enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };
#define BY_PRECISION(f64, f32) (f64)
#else
enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127 };
#define BY_PRECISION(f64, f32) (f32)
#endif

// Adding this rounds to a whole number, which then sits in the low bits.
#define ROUNDER BY_PRECISION(0x1.8p52, 0x1.8p23F)
#define LN2_HIGH BY_PRECISION(0x1.62e42fee00000p-1, 0x1.62e4p-1F)
#define LN2_LOW BY_PRECISION(0x1.a39ef35793c76p-33, 0x1.7f7d1cp-20F)

// Highest power first.
INLINE Vector polynomial(Vector x, const double *coefficients, int count) {
    Vector sum = splat((real)coefficients[0]);
    UNROLLED
    for (int i = 1; i < count; i++)
        sum = sum * x + (real)coefficients[i];
    return sum;
}

// A power series, of which f32 needs only the lowest `f32_count` terms.
#define SERIES(x, terms, f32_count)                                                                \
    BY_PRECISION(polynomial(x, terms, COUNT_OF(terms)),                                            \
                 polynomial(x, (terms) + COUNT_OF(terms) - (f32_count), f32_count))

#if REAL_BITS == 64
// For x from -708 to 709.
INLINE Vector moderate_exp(Vector x) {
    static const double even[] = {1. / 479001600, 1. / 3628800, 1. / 40320, 1. / 720, 1. / 24, .5};
    static const double odd[] = {1. / 6227020800, 1. / 39916800, 1. / 362880,
                                 1. / 5040,       1. / 120,      1. / 6};
    const Vector shifted = x * 1.4426950408889634 + ROUNDER, n = shifted - ROUNDER;
    const Vector r = x - n * LN2_HIGH - n * LN2_LOW, r2 = r * r;
    const Vector series = r + r2 * (polynomial(r2, even, 6) + r * polynomial(r2, odd, 6));
    const Vector scale = (Vector)(((Bits)shifted + 1023) << 52);
    return scale + scale * series;
}

// 0 below -708, and at most exp(709).
INLINE Vector vector_exp(Vector x) {
    return choose(x < -708, splat(0),
                  moderate_exp(vector_min(splat(709), vector_max(splat(-709), x))));
}
#endif

INLINE Vector vector_sqrt(Vector x) {
#ifdef NATIVE
    return NATIVE(sqrt)(x);
#else
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = (real)__builtin_sqrt(x[lane]);
    return x;
#endif
}

// For x in the normal range. With x = 2^n m and s = (m - 1) / (m + 1), log m = 2 atanh s.
INLINE Vector positive_log(Vector x) {
    static const double series[] = {2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13,
                                    2. / 11, 2. / 9,  2. / 7,  2. / 5,  2. / 3};
    const real unit = BY_PRECISION(0x1p52, 0x1p23F);
    const Bits biased =
        ((Bits)x + ((Bits)splat(1) - (Bits)splat((real)0.7071067811865476))) >> FRACTION_BITS;
    const Vector m = (Vector)((Bits)x - ((biased - EXPONENT_BIAS) << FRACTION_BITS));
    const Vector n = (Vector)(biased | (Bits)splat(unit)) - (unit + EXPONENT_BIAS);
    const Vector s = (m - 1) / (m + 1), s2 = s * s;
    return n * LN2_HIGH + (2 * s + (s * s2 * SERIES(s2, series, 3) + n * LN2_LOW));
}

#if REAL_BITS == 64
// For finite x.
INLINE Vector vector_log(Vector x) {
    return choose(x < 1e-307, splat(LOG_ZERO), positive_log(x) + 0 * x); // 0 x carries a NaN.
}
#endif

// The sine and 1 - cos of an angle of at most half a turn either way. They come from the half
// angle, so that the second keeps its digits near 0.
INLINE void turn_sin_versine(Vector turns, Vector *sine, Vector *versine) {
    static const double odd[] = {-1 / 121645100408832e3,
                                 1 / 355687428096e3,
                                 -1 / 1307674368e3,
                                 1. / 6227020800,
                                 -1. / 39916800,
                                 1. / 362880,
                                 -1. / 5040,
                                 1. / 120,
                                 -1. / 6,
                                 1};
    static const double even[] = {1 / 243290200817664e4,
                                  -1 / 6402373705728e3,
                                  1 / 20922789888e3,
                                  -1. / 87178291200,
                                  1. / 479001600,
                                  -1. / 3628800,
                                  1. / 40320,
                                  -1. / 720,
                                  1. / 24,
                                  -.5,
                                  1};
    const Vector half = turns * (real)3.141592653589793;
    const Vector s = half * SERIES(half * half, odd, 6);
    *sine = 2 * s * SERIES(half * half, even, 7);
    *versine = 2 * s * s;
}

// sin(x) and 1 - cos(x).
INLINE void vector_sin_versine(Vector x, Vector *sine, Vector *versine) {
    const Vector turns = x * (real)0.15915494309189535;
    turn_sin_versine(turns - ((turns + ROUNDER) - ROUNDER), sine, versine);
}
