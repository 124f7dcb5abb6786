// The convex conjugates Psi* of unbalanced transport. A marginal that is r times its law pays
// Psi(r) = sup_x (r x - Psi*(x)), and at the optimum r is the slope of Psi*.
#pragma once

#include "base/logarithms.h"

typedef enum { CONJUGATE_SOFTPLUS, CONJUGATE_CHI2, CONJUGATE_KL } Conjugate;

// For KEY_CHOICES, in the order of `Conjugate`.
#define CONJUGATE_NAMES "softplus", "chi2", "kl"

static inline double conjugate_value(Conjugate kind, double x) {
    const double y = fmax(x, -2);
    return kind == CONJUGATE_SOFTPLUS ? log_add(x, 0)
           : kind == CONJUGATE_CHI2   ? y * y / 4 + y
                                      : expm1(x);
}

static inline double conjugate_slope(Conjugate kind, double x) {
    return kind == CONJUGATE_SOFTPLUS ? 1 / (1 + exp(-x))
           : kind == CONJUGATE_CHI2   ? fmax(x / 2 + 1, 0)
                                      : exp(x);
}

// Psi, for a ratio that the slope can reach.
static inline double conjugate_penalty(Conjugate kind, double ratio) {
    const double own = ratio > 0 ? ratio * log(ratio) : 0;
    return kind == CONJUGATE_SOFTPLUS ? own + (ratio < 1 ? (1 - ratio) * log1p(-ratio) : 0)
           : kind == CONJUGATE_CHI2   ? (ratio - 1) * (ratio - 1)
                                      : own - ratio + 1;
}
