#include "models/estimators/floor.h"

#include "models/targets/laws/product.h"

const Law *floor_law(Arena *arena, const Target *target) {
    const Law *whole = target_as_law(arena, target), **sides = ARENA_NEW(arena, const Law *, 2);
    if (arena->failed)
        return NULL;
    const Box box = whole->type->bounds(whole, (Level){.alpha = 1}, 0);
    Target uniform = {sides, target->dim, 1, .dim = target->dim};
    for (size_t axis = 0; axis < target->dim && axis < 2; axis++) {
        const double low = box.low[axis], high = box.high[axis];
        sides[axis] = low < high ? uniform_law(arena, low, high) : NULL;
        if (!sides[axis])
            return NULL;
        uniform.work = sides[axis]->work;
    }
    return target_as_law(arena, &uniform);
}
