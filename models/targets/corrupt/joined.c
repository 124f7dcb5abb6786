// Two products of Gaussian mixtures, written out as one mixture: the law that engines know best.
#include "models/targets/corrupt/corrupt.h"

// A product's components multiply, while the cost of its pieces only adds.
#define MOST_MULTIPLIED 256.0
// Beyond the means that the targets hold already.
#define MOST_NEW_NUMBERS 2e7

typedef struct {
    double count; // Infinite if the target is not to be written out.
    bool isotropic, rotated;
} Shape;

static Shape shape_of(const Target *target) {
    const bool alone = target_piece_count(target) == 1;
    Shape shape = {1, true, false};
    double largest = MOST_MULTIPLIED, variance = 0;
    for (size_t i = 0; i < target_group_count(target); i++) {
        const Mixture *piece = law_as_mixture(target_group(target, i).law);
        if (!piece)
            return (Shape){INFINITY};
        variance = i ? variance : piece->variances[0];
        shape.count *= pow((double)piece->count, (double)target->copies);
        shape.isotropic &= (alone && piece->widths == 1) ||
                           (mixture_has_one_width(piece) && piece->variances[0] == variance);
        shape.rotated |= piece->axes != NULL;
        largest = fmax(largest, (double)piece->count);
    }
    shape.rotated &= !shape.isotropic;
    return shape.count > largest ? (Shape){INFINITY} : shape;
}

typedef struct {
    size_t count, widths;
    double *weights, *means, *variances, *axes;
} Joined;

// The digits of `index` choose a component of each piece.
static void append(Joined *joined, const Target *target, size_t index, double weight) {
    const size_t dim = target->dim, row = joined->count++;
    for (size_t i = 0, first = 0; i < target_piece_count(target); i++) {
        const Mixture *piece = law_as_mixture(target_piece(target, i));
        const size_t own = piece->law.dim, k = index % piece->count;
        index /= piece->count;
        weight *= piece->weights[k];
        for (size_t j = 0; j < own; j++) {
            joined->means[row * dim + first + j] = piece->means[k * own + j];
            joined->variances[row * joined->widths + (first + j) % joined->widths] =
                piece->variances[k * piece->widths + j % piece->widths];
            for (size_t e = 0; joined->axes && e < own; e++)
                joined->axes[(row * dim + first + j) * dim + first + e] =
                    piece->axes ? piece->axes[(k * own + j) * own + e] : j == e;
        }
        first += own;
    }
    joined->weights[row] = weight;
}

const Law *joined_mixture(Arena *arena, const Target *first, const Target *second, double share) {
    const Shape a = shape_of(first), b = shape_of(second);
    const size_t dim = first->dim, widths = a.isotropic && b.isotropic ? 1 : dim;
    const bool rotated = a.rotated || b.rotated, as_they_are = widths == 1 &&
                                                               target_piece_count(first) == 1 &&
                                                               target_piece_count(second) == 1;
    const double numbers = (a.count + b.count) * (double)dim * (rotated ? (double)dim : 1);
    if (isinf(numbers) || (!as_they_are && numbers > MOST_NEW_NUMBERS))
        return NULL;
    const size_t count = (size_t)(a.count + b.count);
    Joined joined = {0,
                     widths,
                     ARENA_NEW(arena, double, count),
                     ARENA_NEW(arena, double, count *dim),
                     ARENA_NEW(arena, double, count *widths),
                     rotated ? ARENA_NEW(arena, double, count *dim *dim) : NULL};
    if (arena->failed)
        return NULL;
    for (size_t k = 0; k < (size_t)a.count; k++)
        append(&joined, first, k, 1 - share);
    for (size_t k = 0; k < (size_t)b.count; k++)
        append(&joined, second, k, share);
    return mixture_law(arena, dim,
                       (Mixture){.count = count,
                                 .widths = widths,
                                 .weights = joined.weights,
                                 .means = joined.means,
                                 .variances = joined.variances,
                                 .axes = joined.axes});
}
