#include "theory/engines/comparison.h"

#include <float.h>

Comparison comparison_of(const SamplerCase *c, Pair pair) {
    const Level data = {.alpha = 1}, end = sampler_end(&c->sampler);
    return (Comparison){.source = pair == PAIR_EARLY ? end : c->sampler.prior,
                        .reference = pair == PAIR_OUTPUT  ? end
                                     : pair == PAIR_PRIOR ? sampler_start(&c->sampler)
                                                          : data,
                        .sampler = pair <= PAIR_DATA ? &c->sampler : NULL,
                        .limit = c->divergence_limit};
}

const char *comparison_divergence(Arena *arena, const Comparison *comparison) {
    return arena_printf(
        arena, "its output passes %.2g, a million times the scale of the prior and the data",
        comparison->limit);
}

// An ulp of t moves alpha by t |f| ulps, which are many as alpha nears 0. A weight takes several.
double weight_error_at(const ProcessPoint *point) {
    const double ulps = point->level.alpha > 0 ? 8 * point->level.t * fabs(point->f) : 0;
    return (ulps > 16 ? ulps : 16) * DBL_EPSILON;
}

double comparison_weight_error(const Comparison *comparison) {
    double most = 0;
    for (size_t k = 0; k <= comparison->sampler->steps; k++)
        most = fmax(most, weight_error_at(&comparison->sampler->points[k]));
    return most;
}

double cancelled_length(const Program *program) {
    double most = 0;
    for (const Stage *stage = program->stages; stage < program->stages + program->count; stage++)
        for (int u = 0; u < stage->update_count; u++)
            for (int i = 0; i < stage->updates[u].count; i++) {
                const Summand *summand = &stage->updates[u].summands[i];
                const double moved = (fabs(summand->weight) - 1) * stage->level.sigma;
                most = summand->source == REGISTER_X && moved > most ? moved : most;
            }
    return most;
}

bool comparison_is_of_one_law(const Comparison *comparison) {
    return !comparison->sampler && comparison->source.alpha == comparison->reference.alpha &&
           comparison->source.sigma == comparison->reference.sigma;
}

bool comparison_want(Comparison *comparison, const Findings *findings, Pair pair) {
    bool any = false;
    for (Distance d = 0; d < DISTANCE_COUNT; d++)
        any |= comparison->wanted[d] = findings_lack(findings, metric_of(pair, d));
    return any && !(comparison->sampler && findings->diverged);
}

double distances_looseness(const Distances *distances, const bool *wanted) {
    double worst = 0;
    for (Distance d = 0; d < DISTANCE_COUNT; d++) {
        const Interval interval = distances->of[d];
        if (wanted[d] && !distances->bracket[d] && isfinite(interval.value))
            worst = fmax(worst, interval_radius(interval) / fmax(interval.value, 1e-300));
    }
    return worst;
}
