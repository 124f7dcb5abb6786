#include "models/targets/corrupt/corrupt.h"

#include "models/targets/kinds.h"
#include "models/targets/laws/product.h"

const Key OUTLIER_KEYS[] = {
    {"share", KEY_NUMBER, "the chance that a point is an outlier", .required = true,
     KEY_RANGE(0, 0.999999)},
    {"target", KEY_ANY, "the outliers' law; see `list targets`", .required = true},
    {0}};

static bool contaminate(Arena *arena, const Value *section, const char *path, Target *target,
                        Error *error) {
    const double share = target->outlier_share;
    const Law *law = joined_mixture(arena, target->clean, target->outliers, share);
    if (!law && !arena->failed && target->dim > BLEND_MOST_DIMENSIONS)
        return BAD_VALUE(error, section, path,
                         "%zu dimensions are over the limit of %d for outliers among such laws; "
                         "lower copies or pad.dim",
                         target->dim, BLEND_MOST_DIMENSIONS);
    if (!law && !arena->failed) {
        const Law *clean = target_as_law(arena, target->clean),
                  *outliers = target_as_law(arena, target->outliers);
        law = arena->failed ? NULL : blend_law(arena, clean, outliers, share);
    }
    target->copies = 1, target->pad = NULL, target->pad_dim = 0;
    return target_set_law(arena, law, target, error);
}

static bool read_outliers(Scope *scope, Value *section, const char *parent, Target *target,
                          Error *error) {
    Arena *arena = scope->arena;
    const char *path = arena_printf(arena, "%s.outliers", parent),
               *law_path = arena_printf(arena, "%s.outliers.target", parent);
    Target *outliers = ARENA_NEW(arena, Target, 1);
    Value *own = NULL, *law = NULL;
    if (arena->failed)
        return NO_MEMORY(error);
    if (!keys_resolve(scope, value_get(section, "outliers"), path, KEY_TABLES(OUTLIER_KEYS), &own,
                      error) ||
        !target_read_at(scope, value_get(own, "target"), law_path, outliers, &law, error))
        return false;
    if (outliers->dim != target->dim)
        return BAD_VALUE(error, law, law_path,
                         "the outliers have %zu dimensions and the clean data %zu; make them "
                         "equal, for example with copies or pad",
                         outliers->dim, target->dim);
    value_put(arena, own, "target", law);
    value_put(arena, section, "outliers", own);
    target->outliers = outliers;
    target->outlier_share = value_get_number(own, "share");
    return target->outlier_share == 0 || contaminate(arena, own, path, target, error);
}

// Noise keeps the pieces independent.
static bool add_noise(Arena *arena, Target *target, Error *error) {
    const Law **parts = (const Law **)arena_alloc(arena, target->part_count, sizeof(const Law *));
    for (size_t i = 0; parts && i < target->part_count; i++)
        parts[i] = i && target->parts[i] == target->parts[i - 1]
                       ? parts[i - 1]
                       : noisy_law(arena, target->parts[i], target->noise);
    target->parts = parts;
    if (target->pad)
        target->pad = noisy_law(arena, target->pad, target->noise);
    return !arena->failed || NO_MEMORY(error);
}

bool target_corrupt(Scope *scope, Value *section, const char *path, Target *target, Error *error) {
    Target *clean = arena_copy(scope->arena, target, 1, sizeof *target);
    if (!clean)
        return NO_MEMORY(error);
    target->clean = clean->clean = clean;
    if (value_get(section, "outliers") && !read_outliers(scope, section, path, target, error))
        return false;
    target->noise = value_get(section, "noise") ? value_get_number(section, "noise") : 0;
    if (target->noise > 0 && !add_noise(scope->arena, target, error))
        return false;
    target_survey(target);
    return true;
}
