// Sums of numbers that are held as their logarithms.
#pragma once

#include <math.h>

// log(exp(a) + exp(b)). One of them may be minus infinity.
static inline double log_add(double a, double b) {
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

// The same, with the share that each has of the sum. A tiny share keeps its digits.
typedef struct {
    double log_sum, first, second;
} LogShares;

static inline LogShares log_shares(double a, double b) {
    const double ratio = exp(-fabs(a - b));
    return (LogShares){fmax(a, b) + log1p(ratio), (b > a ? ratio : 1) / (1 + ratio),
                       (b > a ? 1 : ratio) / (1 + ratio)};
}
