// The slope of log y against u over the last points of a sweep.
#pragma once

#include "base/interval.h"

#include <stdbool.h>
#include <stddef.h>

enum { RATE_POINTS = 4 }; // Three local slopes.

typedef struct {
    Interval slope; // Covers the measurement error, and the drift on either side of the last slope.
    Interval local[RATE_POINTS - 1];
    double drift; // The spread of the local slopes.
    double error; // The largest measurement error of one of them.
} Rate;

// Whether y is positive, and known to within the factor `widest`: else its logarithm says too
// little.
static inline bool rate_can_use(Interval y, double widest) {
    return y.low > 0 && y.high <= widest * y.low;
}

// From 2 to RATE_POINTS points, with u rising and y positive and finite.
Rate rate_fit(const double *u, const Interval *y, size_t count);
