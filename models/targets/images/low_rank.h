// A mixture of Gaussians, each with its own variances along a few axes and one variance across the
// rest: Tipping and Bishop's mixture of probabilistic principal component analysers.
#pragma once

#include "models/targets/laws/law.h"

typedef struct {
    size_t dim, count, rank;
    double *weights;   // Positive, and of sum 1.
    double *rows;      // For each component, `rank` orthonormal axes and then its mean.
    double *variances; // For each component, those along its axes and then the least, of the rest.
} LowRank;

// Borrows the arrays, and is NULL without memory. It has more than two dimensions.
const Law *low_rank_law(Arena *arena, LowRank fields);
