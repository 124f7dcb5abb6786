// Whether a lattice is fine enough for the trapezoid rule on mass(x) N(y; mean(x), width^2).
//
// Where that is a Gaussian in x with (spacing / its width)^2 = A, aliasing is exp(-2 pi^2 / A).
// A bend in the mean like e tanh(x / w) adds (e / width) exp(-pi^2 w / spacing); its second and
// fourth differences give both e and (spacing / w)^2 = d4 / (5 d2).
#include "kernels/cpu/variant.h"

#include <math.h>

#define PI_SQUARED (M_PI * M_PI)
// Past this A, neighbours' images no longer overlap.
#define UNRESOLVED_A 6.0
// What rounding puts in a fourth difference, relative to the mean.
#define ROUNDING 5e-14
// The Gaussian's own spectrum, and the bend's harmonics, take this share of the exponent.
#define BEND_MARGIN 0.35

// From log x to 0.06 more, and -709 at 0. A number's bits rise almost as its logarithm does.
INLINE Vector rough_log(Vector x) {
    const Vector bits = (Vector)((Bits)vector_abs(x) >> 12 | (Bits)splat(1)); // 1 + bits / 2^64.
    return bits * (4096 * M_LN2) - (4096 + EXPONENT_BIAS - 0.0861) * M_LN2;
}

INLINE void survey_axis(const Survey *survey, size_t dim, size_t at, size_t step, Vector *strain,
                        Vector *unresolved) {
    Vector stretch = {0}, d2 = {0}, d4 = {0};
    for (size_t j = 0; j < dim; j++) {
        const double *mean = survey->mean[j] + at;
        const Vector a = load(mean + step) - load(mean),
                     b = load(mean + 2 * step) - load(mean + step),
                     c = load(mean + 3 * step) - load(mean + 2 * step),
                     d = load(mean + 4 * step) - load(mean + 3 * step);
        stretch += b * b;
        d2 += vector_max(vector_max(vector_abs(b - a), vector_abs(c - b)), vector_abs(d - c));
        d4 += vector_max(splat(0), vector_abs((d - a) - 3 * (c - b)) -
                                       ROUNDING * (vector_abs(load(mean)) + survey->width));
    }
    const double *log_mass = survey->log_mass + at;
    const Vector here = load(log_mass + 2 * step);
    const Vector before = load(log_mass + step), after = load(log_mass + 3 * step);
    const Vector need = survey->accuracy + here * (survey->accuracy / survey->depth);
    // No law made of these Gaussians bends more than this; a steeper fall is the patch's edge.
    const Vector bend =
        vector_min(vector_max(2 * here - before - after, splat(0)), splat(survey->sharpness));
    const Vector a = stretch * (1 / (survey->width * survey->width));
    *strain = vector_max((a + bend) * need * (0.5 / PI_SQUARED), *strain);
    *unresolved = vector_max(choose(a > UNRESOLVED_A, vector_max(here, before), splat(LOG_ZERO)),
                             *unresolved);

    const Vector size = d4 * (1 / survey->width);
    const Vector excess = survey->bend_accuracy +
                          here * (survey->bend_accuracy / survey->bend_depth) +
                          vector_min(rough_log(size), splat(0));
    const Vector ratio = excess * (1 / ((1 - BEND_MARGIN) * PI_SQUARED)) + 1;
    *strain = vector_max(choose(excess > 0, ratio * ratio * d4 / (5 * d2), splat(0)), *strain);
}

SurveyResult VARIANT(survey)(const Survey *survey) {
    Vector strain = {0}, unresolved = splat(LOG_ZERO);
    for (size_t n = 0; n < TILE_NODES; n += LANES) {
        if (survey->dim == 1) {
            survey_axis(survey, 1, n, 1, &strain, &unresolved);
            continue;
        }
        const size_t at = n / 8 * survey->stride + n % 8;
        survey_axis(survey, 2, at, 1, &strain, &unresolved);
        survey_axis(survey, 2, at, survey->stride, &strain, &unresolved);
    }
    return (SurveyResult){lanes_max(strain), lanes_max(unresolved)};
}
