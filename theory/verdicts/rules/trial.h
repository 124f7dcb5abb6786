// What the rules share while one claim is judged.
#pragma once

#include "theory/verdicts/rate.h"
#include "theory/verdicts/verdict.h"

typedef struct {
    Arena *arena;
    const Inequality *claim;
    const Observation *observations;
    size_t count;
    size_t *order; // Towards the limit.
    Judgement *judgement;
} Trial;

// The last points that can be fitted, far enough apart to give a slope.
typedef struct {
    size_t count;
    const Observation *points[RATE_POINTS];
    double u[RATE_POINTS];
    size_t resolved; // All the points that could have been used.
    double widest;   // The largest high / low that is not swamped.
} Window;

// A term with this share of the bound is the one that a verdict speaks for.
static const double DOMINANT_SHARE = 0.9;

// Rises to infinity at the limit: log x, or x itself for exponential rates, of x or of 1/x.
double trial_abscissa(const Inequality *claim, double x);

// With `whole`, the bound must be resolved as well as the metric, and the assumptions met.
Window window_choose(const Trial *trial, bool whole);
// Why a point cannot be in such a window, or NULL.
const char *window_objection(const Trial *trial, const Window *window, const Observation *point,
                             bool whole);

void trial_conclude(const Trial *trial, Verdict verdict, const char *reason);
void trial_leave_open(const Trial *trial, const char *reason, const char *remedy);

// The remedy for intervals that are too wide.
const char *trial_sharpening(const Trial *trial);

void judge_known_constant(const Trial *trial);
void judge_unknown_constant(const Trial *trial);
