#include "theory/verdicts/rules/trial.h"

#include <stdlib.h>

const char *const VERDICT_NAMES[] = {"inconclusive", "holds",          "tight", "loose",
                                     "violated",     "not-applicable", NULL};

void trial_conclude(const Trial *trial, Verdict verdict, const char *reason) {
    trial->judgement->verdict = verdict;
    trial->judgement->reason = reason;
    trial->judgement->remedy = NULL;
}

void trial_leave_open(const Trial *trial, const char *reason, const char *remedy) {
    trial_conclude(trial, VERDICT_INCONCLUSIVE, reason);
    trial->judgement->remedy = remedy;
}

const char *trial_sharpening(const Trial *trial) {
    return trial->claim->from_samples
               ? "narrow the intervals: more samples"
               : "narrow the intervals: a smaller tolerance, or more particles or seeds";
}

static int towards_limit(const void *left, const void *right, void *shared) {
    const Trial *trial = shared;
    const size_t i = *(const size_t *)left, j = *(const size_t *)right;
    const double a = fmax(trial_abscissa(trial->claim, trial->observations[i].x), -INFINITY);
    const double b = fmax(trial_abscissa(trial->claim, trial->observations[j].x), -INFINITY);
    return a != b ? (a > b) - (a < b) : (i > j) - (i < j);
}

static Interval exponent_of(const Trial *trial, const Window *window, bool of_bound) {
    if (window->count < 2)
        return interval_point(NAN);
    Interval y[RATE_POINTS] = {0};
    for (size_t i = 0; i < window->count; i++)
        y[i] = of_bound ? window->points[i]->bound.usual : window->points[i]->metric.usual;
    const Interval slope = rate_fit(window->u, y, window->count).slope;
    const bool inverted = trial->claim->towards_zero && !trial->claim->exponential;
    return inverted ? (Interval){0 - slope.value, -slope.high, -slope.low} : slope;
}

static void measure_exponents(const Trial *trial) {
    const Window whole = window_choose(trial, true), alone = window_choose(trial, false);
    trial->judgement->exponent = exponent_of(trial, whole.count >= 2 ? &whole : &alone, false);
    trial->judgement->bound_exponent = exponent_of(trial, &whole, true);
}

// Points that miss an assumption are left out, as long as enough remain to judge by.
static bool is_applicable(const Trial *trial) {
    const char *unmet = NULL;
    size_t remaining = 0;
    for (size_t i = 0; i < trial->count; i++) {
        const char *assumption = trial->observations[i].unmet;
        remaining += !assumption;
        if (!assumption)
            continue;
        unmet = arena_printf(trial->arena, "the assumption '%s' is not met", assumption);
        trial->judgement->left_out[i] = unmet;
    }
    if (!unmet || remaining >= (isnan(trial->claim->constant) ? RATE_POINTS : 1))
        return true;
    trial_conclude(trial, VERDICT_NOT_APPLICABLE,
                   remaining ? arena_printf(trial->arena, "%s at %zu of %zu points", unmet,
                                            trial->count - remaining, trial->count)
                             : unmet);
    return false;
}

bool verdict_judge(Arena *arena, const Inequality *claim, const Observation *observations,
                   size_t count, Judgement *judgement, Error *error) {
    *judgement = (Judgement){.excess = interval_point(NAN),
                             .constant = NAN,
                             .log_power = NAN,
                             .slack = NAN,
                             .witness = -1,
                             .tested = ARENA_NEW(arena, bool, claim->term_count),
                             .left_out = ARENA_NEW(arena, const char *, count)};
    Trial trial = {arena, claim, observations, count, ARENA_NEW(arena, size_t, count), judgement};
    if (arena->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        trial.order[i] = i;
    qsort_r(trial.order, count, sizeof *trial.order, towards_limit, &trial);
    measure_exponents(&trial);
    if (is_applicable(&trial))
        (isnan(claim->constant) ? judge_unknown_constant : judge_known_constant)(&trial);
    return !arena->failed || NO_MEMORY(error);
}

static Interval difference(Interval a, Interval b, double factor) {
    return (Interval){a.value - factor * b.value, a.low - factor * b.high, a.high - factor * b.low};
}

Observation observation_paired(Arena *arena, const Observation *seeds, size_t count,
                               double constant, size_t family) {
    Reading *differences = ARENA_NEW(arena, Reading, count);
    double rival = 0;
    for (size_t i = 0; i < count; i++) {
        const Observation *seed = &seeds[i];
        if (!differences || seed->unmet || seed->missing ||
            !isfinite(seed->metric.usual.value + seed->bound.usual.value))
            return *seed;
        differences[i] = (Reading){difference(seed->metric.usual, seed->bound.usual, constant),
                                   difference(seed->metric.strict, seed->bound.strict, constant),
                                   seed->metric.bracket || seed->bound.bracket};
        rival += seed->bound.usual.value / (double)count;
    }
    const Reading gap = reading_mean(differences, count, family);
    const Interval level = interval_point(constant * rival);
    return (Observation){
        .x = seeds->x,
        .metric = {interval_sum(level, gap.usual), interval_sum(level, gap.strict), gap.bracket},
        .bound = reading_exact(interval_point(rival))};
}
