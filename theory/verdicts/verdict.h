// Judging an inequality from intervals alone. The rules are set out in docs/verdicts.md.
#pragma once

#include "theory/verdicts/confidence.h"

typedef enum {
    VERDICT_INCONCLUSIVE,
    VERDICT_HOLDS,
    VERDICT_TIGHT,
    VERDICT_LOOSE,
    VERDICT_VIOLATED,
    VERDICT_NOT_APPLICABLE
} Verdict;

// In the order of `Verdict`; ends with NULL.
extern const char *const VERDICT_NAMES[];

// metric <= constant * bound
typedef struct {
    double constant;   // NaN if unknown.
    bool at_least;     // The relation is >= or >.
    bool must_differ;  // It is < or >, so with a known constant a tie is not enough.
    bool towards_zero; // The limit is x -> 0, not x -> infinity.
    bool exponential;  // Rates are fitted against x, not log x.
    bool from_samples; // The metric comes from the user's files, so no setting can sharpen it.
    double logs;       // Hidden powers of the logarithm.
    double tolerance;  // Sides this close, relative to their size, are equal.
    size_t term_count;
    const char *const *term_names;
} Inequality;

typedef struct {
    double x; // NaN if the claim runs along nothing.
    Reading metric, bound;
    const Interval *terms; // The bound's, if it has several.
    const char *unmet;     // An assumption that this point does not meet.
    const char *missing;   // Why the metric or the bound has no value. Such a one is NaN.
    bool diverged;
} Observation;

// A number that does not apply is NaN.
typedef struct {
    Verdict verdict;
    const char *reason;
    const char *remedy;                // For `inconclusive`: what would settle it.
    Interval exponent, bound_exponent; // Slopes against x as given.
    Interval excess;                   // The slope of the ratio towards the limit; above 0 is bad.
    double constant;                   // Fitted, when tight.
    double log_power;                  // The power of the logarithm that made it tight.
    double slack;                      // The least factor between the sides, for a known constant.
    ptrdiff_t witness;                 // The observation that decides it, or -1.
    bool *tested;                      // For each term.
    const char **left_out;             // For each observation: why it was not used, or NULL.
} Judgement;

// The observations may come in any order. Fails only for lack of memory.
bool verdict_judge(Arena *arena, const Inequality *claim, const Observation *observations,
                   size_t count, Judgement *judgement, Error *error);

// Two series compared over `count` >= 2 seeds become one observation, by their paired differences.
Observation observation_paired(Arena *arena, const Observation *seeds, size_t count,
                               double constant, size_t family);
