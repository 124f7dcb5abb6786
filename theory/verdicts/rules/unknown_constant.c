// metric <= C bound for some C: only the trend of the ratio towards the limit can tell.
#include "theory/verdicts/rules/trial.h"

static const double FLAT = 0.1;          // A slope within this of 0 is no trend.
static const double SETTLED = 0.05;      // Local slopes this close have stopped drifting.
static const double SAME_RATE = 0.02;    // Slopes this close are one slope.
static const double NEGLIGIBLE = 1e-6;   // A term this far below the metric cannot account for it.
enum { LOG_POWERS_TRIED_PER_UNIT = 20 }; // In the search for a power that makes the claim tight.

static const char EXTEND[] = "extend the sweep towards the limit, until the local slopes settle";
static const char ISOLATE[] = "use `set` to remove the other errors, and claim each term apart";

// The claim is small <= C large, at the window's points.
typedef struct {
    const Trial *trial;
    Window window;
    double unit; // u over the abscissa: 1, or for exponential rates the bound's own rate.
    double u[RATE_POINTS];
    Interval metric[RATE_POINTS], bound[RATE_POINTS];
    Interval ratio[RATE_POINTS], strict_ratio[RATE_POINTS];
    Rate excess;
} Evidence;

static Interval ratio_of(const Inequality *claim, Interval metric, Interval bound) {
    const Interval small = claim->at_least ? bound : metric;
    const Interval large = claim->at_least ? metric : bound;
    return (Interval){small.value / large.value, fmax(small.low, 0) / large.high,
                      small.high / fmax(large.low, 0)};
}

static Rate fit(const Evidence *evidence, const Interval *y) {
    return rate_fit(evidence->u, y, RATE_POINTS);
}

static const Observation *last_point(const Evidence *evidence) {
    return evidence->window.points[RATE_POINTS - 1];
}

static const char *local_slopes(const Evidence *evidence) {
    const Interval *local = evidence->excess.local;
    return arena_printf(evidence->trial->arena,
                        "the ratio's last local slopes are %.2f, %.2f, %.2f", local[0].value,
                        local[1].value, local[2].value);
}

// The most that the hidden logarithms can add to a slope: n / log x.
static double log_allowance(const Evidence *evidence) {
    const double logs = evidence->trial->claim->logs;
    return logs == 0 ? 0 : logs / fmax(evidence->u[0], 0);
}

// The slope of one term; NaN where it is not positive throughout.
static double term_slope(const Evidence *evidence, size_t term) {
    Interval y[RATE_POINTS];
    for (size_t i = 0; i < RATE_POINTS; i++) {
        y[i] = evidence->window.points[i]->terms[term];
        if (!(y[i].value > 0))
            return NAN;
    }
    return fit(evidence, y).slope.value;
}

// Marks the largest term and those that share its rate, if together they dominate the bound.
static bool mark_dominant_terms(const Evidence *evidence) {
    const size_t count = evidence->trial->claim->term_count;
    const Observation *last = last_point(evidence);
    bool *tested = evidence->trial->judgement->tested;
    if (count < 2 || !last->terms) {
        for (size_t t = 0; t < count; t++)
            tested[t] = true;
        return true;
    }
    size_t largest = 0;
    for (size_t t = 1; t < count; t++)
        largest = last->terms[t].value > last->terms[largest].value ? t : largest;
    const double needed = DOMINANT_SHARE * last->bound.usual.value;
    double sum = 0;
    for (size_t t = 0; t < count; t++) {
        tested[t] = t == largest ||
                    (last->terms[largest].value < needed &&
                     fabs(term_slope(evidence, t) - term_slope(evidence, largest)) <= SAME_RATE);
        sum += tested[t] ? last->terms[t].value : 0;
    }
    for (size_t t = 0; t < count; t++)
        tested[t] &= sum >= needed;
    return sum >= needed;
}

// A small term with a constant of its own that the metric does not outgrow would save the claim.
static const char *shielding_term(const Evidence *evidence) {
    const Inequality *claim = evidence->trial->claim;
    const Observation *last = last_point(evidence);
    const double slope = fit(evidence, evidence->metric).slope.low - log_allowance(evidence);
    for (size_t t = 0; last->terms && !claim->at_least && t < claim->term_count; t++)
        if (!evidence->trial->judgement->tested[t] && slope - term_slope(evidence, t) <= FLAT &&
            last->terms[t].high >= NEGLIGIBLE * last->metric.usual.value)
            return claim->term_names[t];
    return NULL;
}

// The metric has come to rest on a resolved level while the bound keeps falling.
static bool is_plateau(const Evidence *evidence) {
    const Rate rate = fit(evidence, evidence->metric);
    const Interval *local = rate.local;
    const double early = local[0].value, middle = local[1].value, late = local[2].value;
    const bool slowing = early <= middle && middle <= late && late <= interval_radius(local[2]);
    const bool level = fmax(fabs(early), fmax(fabs(middle), fabs(late))) <= SAME_RATE;
    // Slopes that close in on their limit geometrically give it away (Aitken's extrapolation).
    const double shrink = (late - middle) / (middle - early);
    const bool converging =
        shrink > 0 && shrink < 0.75 && fabs(late) <= FLAT &&
        fabs(late + (late - middle) * shrink / (1 - shrink)) + rate.error <= SAME_RATE;
    return !evidence->trial->claim->at_least &&
           (level || converging || (slowing && middle >= -FLAT)) &&
           fit(evidence, evidence->bound).slope.high < -FLAT;
}

// A slope that sags faster and faster is about to turn, however steady it looks so far.
static bool is_turning(const Rate *excess) {
    const double first = excess->local[0].value - excess->local[1].value;
    const double second = excess->local[1].value - excess->local[2].value;
    return second > SETTLED / 10 + 2 * excess->error && second > 1.5 * first;
}

static bool larger_side_grows(const Evidence *evidence) {
    const Interval *large = evidence->trial->claim->at_least ? evidence->metric : evidence->bound;
    return fit(evidence, large).slope.value > SAME_RATE;
}

static void judge_rising(const Evidence *evidence, bool plateau) {
    const Trial *trial = evidence->trial;
    Arena *arena = trial->arena;
    const Rate strict = fit(evidence, evidence->strict_ratio);
    const double least =
        plateau ? fmin(strict.local[1].low, strict.local[2].low) : strict.slope.low;
    const char *shield = shielding_term(evidence);
    if (larger_side_grows(evidence))
        trial_leave_open(trial,
                         arena_printf(arena,
                                      "the ratio rises with slope %.2f, but the %s grows too, and "
                                      "a slope cannot violate a growing bound",
                                      strict.slope.value,
                                      trial->claim->at_least ? "metric" : "bound"),
                         "sweep along a path that keeps it from growing, or state the constant");
    else if (shield)
        trial_leave_open(trial,
                         arena_printf(arena,
                                      "the ratio rises, but the term '%s' could account for "
                                      "that with a larger constant",
                                      shield),
                         ISOLATE);
    else if ((!plateau && evidence->excess.drift > SETTLED) || is_turning(&evidence->excess))
        trial_leave_open(trial, local_slopes(evidence), EXTEND);
    else if (!(least - log_allowance(evidence) > FLAT))
        trial_leave_open(trial, "the ratio rises at 95% confidence, but not at 99.9%",
                         trial_sharpening(trial));
    else if (plateau)
        trial_conclude(trial, VERDICT_VIOLATED,
                       arena_printf(arena,
                                    "the metric levels off near %.3g while the bound "
                                    "vanishes: a bias",
                                    last_point(evidence)->metric.usual.value));
    else
        trial_conclude(
            trial, VERDICT_VIOLATED,
            arena_printf(arena, "the ratio rises steadily, with slope %.2f", strict.slope.value));
}

// Looks for the power of the logarithm, up to the allowed one, that leaves the ratio flattest.
static bool judge_flat(const Evidence *evidence) {
    const Trial *trial = evidence->trial;
    Judgement *judgement = trial->judgement;
    const double logs = evidence->u[0] > 0 ? trial->claim->logs : 0;
    const int tries = (int)ceil(logs * LOG_POWERS_TRIED_PER_UNIT);
    double flattest = FLAT;
    for (int k = 0; k <= tries; k++) {
        const double power = k ? logs * k / tries : 0;
        Interval y[RATE_POINTS];
        for (size_t i = 0; i < RATE_POINTS; i++)
            y[i] = interval_scaled(evidence->ratio[i], pow(evidence->u[i], -power));
        const Interval slope = fit(evidence, y).slope;
        if (!(fmax(-slope.low, slope.high) <= flattest))
            continue;
        flattest = fmax(-slope.low, slope.high);
        const double ratio = y[RATE_POINTS - 1].value;
        judgement->constant = trial->claim->at_least ? 1 / ratio : ratio;
        judgement->log_power = power;
    }
    if (isnan(judgement->constant))
        return false;
    const char *logarithm =
        judgement->log_power > 0
            ? arena_printf(trial->arena, " and a logarithm to the power %.2g", judgement->log_power)
            : "";
    trial_conclude(trial, VERDICT_TIGHT,
                   arena_printf(trial->arena, "the metric follows the bound, with constant %.3g%s",
                                judgement->constant, logarithm));
    return true;
}

static void judge_trend(const Evidence *evidence) {
    const Trial *trial = evidence->trial;
    const Rate *excess = &evidence->excess;
    const bool plateau = is_plateau(evidence);
    const double least = plateau ? excess->local[2].low : excess->slope.low;
    if (excess->slope.high < -FLAT)
        trial_conclude(trial, VERDICT_LOOSE,
                       arena_printf(trial->arena,
                                    "the ratio falls with slope %.2f: on these "
                                    "cases the bound is not attained",
                                    excess->slope.value));
    else if (judge_flat(evidence))
        return;
    else if ((larger_side_grows(evidence) ? excess->local[2].low : least) -
                 log_allowance(evidence) >
             FLAT)
        judge_rising(evidence, plateau);
    else
        trial_leave_open(
            trial,
            arena_printf(trial->arena, "%s, which leaves its trend in [%.2f, %.2f]",
                         local_slopes(evidence), excess->slope.low - log_allowance(evidence),
                         excess->slope.high),
            2 * excess->error > fmax(excess->drift, SETTLED) ? trial_sharpening(trial) : EXTEND);
}

// Points left out of the fit still count where they plainly contradict it.
static void check_later_points(const Evidence *evidence) {
    const Trial *trial = evidence->trial;
    const Verdict verdict = trial->judgement->verdict;
    const Interval last = evidence->ratio[RATE_POINTS - 1], slope = evidence->excess.slope;
    for (size_t i = 0; verdict != VERDICT_INCONCLUSIVE && i < trial->count; i++) {
        const Observation *point = &trial->observations[i];
        const double u = evidence->unit * trial_abscissa(trial->claim, point->x);
        const double run = u - evidence->u[RATE_POINTS - 1];
        if (point->unmet || !(u > evidence->u[0]) || isinf(u))
            continue;
        const Interval ratio = ratio_of(trial->claim, point->metric.usual, point->bound.usual);
        const bool above = ratio.low > last.high * exp((slope.high + FLAT) * run);
        const bool below = ratio.high < last.low * exp((slope.low - FLAT) * run);
        if (point->diverged)
            trial_leave_open(trial,
                             arena_printf(trial->arena, "the sampler diverges at %g", point->x),
                             "sweep where it is stable, or add that condition to `assumes`");
        else if (run > 0 &&
                 ((above && verdict != VERDICT_VIOLATED) || (below && verdict != VERDICT_LOOSE)))
            trial_leave_open(trial,
                             arena_printf(trial->arena,
                                          "the point at %g is too coarse to fit, but "
                                          "it breaks the trend",
                                          point->x),
                             trial_sharpening(trial));
    }
}

// No constant makes a finite bound cover an infinite metric, if that lasts towards the limit.
static bool stays_infinite(const Trial *trial) {
    size_t run = 0;
    for (size_t i = trial->count; i-- > 0 && run < RATE_POINTS - 1;) {
        const Observation *point = &trial->observations[trial->order[i]];
        if (point->unmet)
            continue;
        if (trial->claim->at_least || point->metric.strict.low != INFINITY ||
            !isfinite(point->bound.strict.high))
            return false;
        if (run++ == 0)
            trial->judgement->witness = (ptrdiff_t)trial->order[i];
    }
    return run == RATE_POINTS - 1;
}

static void too_few_points(const Trial *trial, const Window *window, const char *objection) {
    const char *reason = arena_printf(
        trial->arena, "a trend needs %d usable points, and this has %zu%s%s", RATE_POINTS,
        window->count, objection ? "; at another, " : "", objection ? objection : "");
    trial_leave_open(trial, reason,
                     window->resolved >= RATE_POINTS ? "spread the sweep: double at each point"
                     : !objection                    ? "add points to the sweep, doubling at each"
                     : trial->claim->from_samples
                         ? "give more samples, or sweep where the metric is resolved"
                         : "remove that cause, or sweep where the metric is resolved");
}

static bool gather(const Trial *trial, Evidence *evidence) {
    for (size_t i = 0; i < RATE_POINTS; i++) {
        const Observation *point = evidence->window.points[i];
        evidence->metric[i] = point->metric.usual;
        evidence->bound[i] = point->bound.usual;
        evidence->ratio[i] = ratio_of(trial->claim, point->metric.usual, point->bound.usual);
        evidence->strict_ratio[i] =
            ratio_of(trial->claim, point->metric.strict, point->bound.strict);
    }
    // In units of the bound's rate, the ratio's slope is the ratio of the two rates, less 1.
    evidence->unit = trial->claim->exponential ? fabs(trial->judgement->bound_exponent.value) : 1;
    for (size_t i = 0; i < RATE_POINTS; i++)
        evidence->u[i] = evidence->unit * evidence->window.u[i];
    if (!(evidence->u[RATE_POINTS - 1] - evidence->u[0] > log(1.5))) {
        trial_leave_open(trial, "the bound hardly changes here, so there is no rate to compare",
                         "widen the sweep, or use `fit: power`");
        return false;
    }
    evidence->excess = fit(evidence, evidence->ratio);
    return true;
}

void judge_unknown_constant(const Trial *trial) {
    Judgement *judgement = trial->judgement;
    if (stays_infinite(trial)) {
        trial_conclude(trial, VERDICT_VIOLATED, "the metric is infinite where the bound is finite");
        return;
    }
    judgement->witness = -1;
    Evidence evidence = {trial, window_choose(trial, true)};
    const char *objection = NULL;
    for (size_t i = 0; i < trial->count; i++) {
        if (!judgement->left_out[i])
            judgement->left_out[i] =
                window_objection(trial, &evidence.window, &trial->observations[i], true);
        objection = judgement->left_out[i] ? judgement->left_out[i] : objection;
    }
    if (evidence.window.count < RATE_POINTS) {
        too_few_points(trial, &evidence.window, objection);
        return;
    }
    if (!gather(trial, &evidence))
        return;
    judgement->excess = evidence.excess.slope;
    judgement->witness = last_point(&evidence) - trial->observations;
    const bool dominated = mark_dominant_terms(&evidence);
    judge_trend(&evidence);
    if (!dominated && (judgement->verdict == VERDICT_TIGHT || judgement->verdict == VERDICT_LOOSE))
        trial_leave_open(trial,
                         arena_printf(trial->arena,
                                      "the sum looks %s, but no term makes up 90%% of "
                                      "it at the last point",
                                      VERDICT_NAMES[judgement->verdict]),
                         ISOLATE);
    check_later_points(&evidence);
    if (judgement->verdict != VERDICT_TIGHT)
        judgement->constant = judgement->log_power = NAN;
}
