// KL and TV of a product of blocks and Gaussian axes, from the blocks' draws.
#pragma once

#include "theory/engines/flow/draws.h"
#include "theory/engines/gaussian/gaussian.h"

typedef struct {
    const Factors *factors;
    const Draws *draws; // For each block.
    const AxisGap *gaps;
} DrawnProduct;

// Sets the wanted ones of KL, the reverse KL and TV, and `note` if any is a bracket.
bool drawn_distances(const DrawnProduct *product, const bool *wanted, Distances *distances,
                     const char **note, Error *error);
