// KL and TV as integrals over x, where p has the density of the base and q has
// q(y(x)) |det y'(x)|. That is exact as long as the map does not fold. Many steps squeeze the gaps
// between modes into ridges of x too thin to resolve, and then the integrals are taken over y.
#pragma once

#include "theory/engines/blocks/block.h"
#include "theory/engines/blocks/densities.h"

// q must have a density. `cloud` is optional, and gets the nodes.
bool direct_compare(const Context *context, Arena *arena, const BlockPair *pair, Cloud *cloud,
                    BlockResult *result, Error *error);
