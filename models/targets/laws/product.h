// A target's independent pieces as one law.
#pragma once

#include "models/targets/target.h"

// NULL without memory.
Law *product_law(Arena *arena, const Target *target);
bool law_is_product(const Law *law);
// The piece, if it is a product of one, and else the law itself.
const Law *law_unwrapped(const Law *law);

// A lone piece stays what it is.
static inline const Law *target_as_law(Arena *arena, const Target *target) {
    return target_piece_count(target) == 1 ? target->parts[0] : product_law(arena, target);
}
