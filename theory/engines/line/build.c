// Cuts a pushforward into pieces, halving each until its polynomials have converged.
#include "models/map.h"
#include "theory/cubature/cubature.h"
#include "theory/engines/line/line_law.h"

#include <float.h>
#include <omp.h>

enum { PIECES_IN_BATCH = MAP_BATCH / TERMS, MOST_PIECES = 60000 };

#define ROUNDING (16 * DBL_EPSILON)
#define NEGLIGIBLE 1e-25
// In nanoseconds of one core.
#define BUDGET 1.5e10
// An image whose length is less certain than this is a point.
#define MOST_NOISE 1e-3

typedef struct {
    const Pushforward *p;
    LineRequest request;
    ChebyshevRule rule;
    double x_scale; // A place in x is good to a few ulps of this, at best.
} Builder;

typedef struct {
    Piece piece;
    double cut; // Where to cut it; NaN to keep it.
    double error, roughness;
    bool fold_end, overflows;
} Verdict;

typedef struct {
    double least, most;
} Range;

static Range range_of(const double *values, bool absolute) {
    Range range = {INFINITY, -INFINITY};
    for (int n = 0; n < TERMS; n++) {
        const double value = absolute ? fabs(values[n]) : values[n];
        range.least = value < range.least ? value : range.least;
        range.most = value > range.most || isnan(value) ? value : range.most;
    }
    return range;
}

static void reverse(double *values) {
    for (int n = 0; n < TERMS / 2; n++) {
        const double kept = values[n];
        values[n] = values[TERMS - 1 - n], values[TERMS - 1 - n] = kept;
    }
}

static double slope_at(double u, void *series) {
    return series_at(series, u);
}

// The first place in u where the slope changes sign, or NaN. A zero at an end is a fold that an
// earlier cut has found.
static double find_turn(const Builder *builder, Series *series, const double *slope, double largest,
                        double x_noise, bool *fold_end) {
    const double zero = fmin(fmax(1e-7, 4 * x_noise), 1e-3) * largest;
    const bool at_first = fabs(slope[0]) <= zero && fabs(slope[1]) > 1e-3 * largest;
    const bool at_last = fabs(slope[TERMS - 1]) <= zero && fabs(slope[TERMS - 2]) > 1e-3 * largest;
    const double *nodes = builder->rule.nodes;
    *fold_end = at_first || at_last;
    for (int n = at_first; n + 1 + at_last < TERMS; n++)
        if ((slope[n] < 0) != (slope[n + 1] < 0))
            return root_between(slope_at, series, nodes[n], slope[n], nodes[n + 1], slope[n + 1],
                                1e-15);
    return NAN;
}

static void spread_evenly(Piece *piece) {
    piece->kind = PIECE_UNRESOLVED;
    piece->y = (Series){{(piece->low + piece->high) / 2, (piece->high - piece->low) / 2}};
    piece->slope = (Series){{(piece->high - piece->low) / (piece->x_high - piece->x_low)}};
}

// Fits the density. If its log varies too much for that, the piece's mass is only estimated.
static double fit_density(const Builder *builder, const double *log_base, Piece *piece) {
    const double half = (piece->x_high - piece->x_low) / 2;
    double density[TERMS];
    kernels_best()->exp(log_base, density, TERMS);
    for (int n = 0; n < TERMS; n++)
        density[n] *= half;
    piece->log_base = series_through(&builder->rule, log_base);
    piece->density = series_through(&builder->rule, density);
    piece->mass_below = series_primitive(&piece->density, 1);
    piece->mass = fmax(series_at(&piece->mass_below, 1), 0);
    return 2 * range_of(density, false).most;
}

static Verdict judge(const Builder *builder, const Panel *panel, double *y, double *slope,
                     double *log_base) {
    const Box box = panel->box;
    const LineRequest *request = &builder->request;
    const bool mapped = builder->p->map.count > 0, falls = y[TERMS - 1] < y[0];
    if (falls) {
        reverse(y), reverse(slope), reverse(log_base);
        for (int n = 0; n < TERMS; n++)
            slope[n] = -slope[n];
    }
    const Range ys = range_of(y, false), slopes = range_of(slope, true),
                logs = range_of(log_base, false);
    const double width = box.high[0] - box.low[0], middle = box.low[0] + width / 2,
                 length = ys.most - ys.least;
    Verdict verdict = {
        {PIECE_RESOLVED, y[0], y[TERMS - 1], 0, box.low[0], box.high[0], slopes.most},
        middle,
        .overflows = !isfinite(length)};
    Piece *piece = &verdict.piece;
    const double own_mass = fit_density(builder, log_base, piece),
                 variation = fmin(logs.most - logs.least, 100);
    const double weight =
        own_mass +
        (request->reference ? line_law_mass_near(request->reference, ys.least, ys.most) : 0);
    const double x_noise = ROUNDING * fmax(fabs(middle), builder->x_scale) / width,
                 y_size = fmax(-ys.least, ys.most);
    const bool atom = mapped && length * MOST_NOISE <= ROUNDING * fmax(y_size, request->y_scale);
    double error = logs.most < LOG_ZERO / 1e10 ? 0 : series_tail(&piece->log_base), turn = NAN;
    double noise = ROUNDING * (1 + fmin(fabs(logs.most), 1e12)) + x_noise * (1 + variation);
    piece->y = (Series){{middle, width / 2}};
    piece->slope = (Series){{1}};
    if (mapped && !atom) {
        piece->y = series_through(&builder->rule, y);
        piece->slope = series_through(&builder->rule, slope);
        turn = find_turn(builder, &piece->slope, slope, slopes.most, x_noise, &verdict.fold_end);
        const double yardstick = verdict.fold_end || !isnan(turn) ? slopes.most : slopes.least;
        // The two must agree, or the map has a step that hides between nodes.
        const Series rise = series_primitive(&piece->slope, width / 2);
        const double mismatch = fabs(series_at(&rise, 1) - (piece->high - piece->low));
        error = fmax(fmax(error, series_tail(&piece->slope) / yardstick),
                     (series_tail(&piece->y) + mismatch / 16) / length);
        error = isfinite(slopes.most) && yardstick > 0 ? error : INFINITY;
        noise += 4 * x_noise + ROUNDING * fmax(y_size, request->y_scale) / length;
    }
    // Halving shrinks a true error a thousandfold, so a small one that stays is the score's
    // rounding.
    const double parent_error = panel->sums[0].value;
    if (parent_error > 0 && error < 1e-10 && error > parent_error / 8)
        noise = fmax(noise, error);
    verdict.error = error;
    const bool integrable =
        own_mass < NEGLIGIBLE || (variation <= 4 && series_tail(&piece->density) <=
                                                        fmax(request->tolerance, noise * own_mass));
    // Far from a narrow mode, the rounding of a log density can be any size.
    const double far_noise = mapped || own_mass >= NEGLIGIBLE || logs.least < LOG_ZERO / 1e10
                                 ? 0
                                 : ROUNDING * fabs(logs.least) + x_noise * (logs.most - logs.least);
    const bool accurate =
        error <= fmax(fmin(noise, 0.05), far_noise / 16) ||
        (error * weight <= request->tolerance && error <= 0.01 + 1e-6 * fabs(logs.most));
    if (integrable && accurate && isnan(turn)) {
        verdict.cut = NAN;
        verdict.roughness =
            error > 1e-10 && error * weight > request->tolerance ? error * weight : 0;
    } else if (x_noise > 0.2 || (weight < NEGLIGIBLE && (mapped || logs.least < LOG_ZERO / 1e10))) {
        verdict.cut = NAN;
        spread_evenly(piece);
    } else if (weight < NEGLIGIBLE) {
        verdict.cut = NAN;
    } else if (fabs(turn) < 1 - fmax(1e-9, 2 * x_noise) &&
               series_tail(&piece->slope) <= fmax(1e-10, noise) * slopes.most) {
        verdict.cut = middle + (falls ? -turn : turn) * width / 2;
    }
    if (atom)
        piece->kind = PIECE_ATOM, piece->low = piece->high = y[TERMS / 2];
    return verdict;
}

static void judge_batch(const Builder *builder, const Panel *panels, size_t count,
                        Verdict *verdicts, double *work) {
    double x[MAP_BATCH], y[MAP_BATCH], slope[MAP_BATCH], log_base[MAP_BATCH];
    for (size_t i = 0; i < count; i++) {
        const double low = panels[i].box.low[0], high = panels[i].box.high[0];
        for (size_t n = 0; n < TERMS; n++)
            x[i * TERMS + n] =
                n + 1 == TERMS ? high : low + (high - low) * (1 + builder->rule.nodes[n]) / 2;
    }
    pushforward_evaluate(builder->p,
                         &(Query){count * TERMS, MAP_BATCH, x, y, slope, log_base, work});
    for (size_t i = 0; i < count; i++)
        verdicts[i] =
            judge(builder, &panels[i], y + i * TERMS, slope + i * TERMS, log_base + i * TERMS);
}

static double scale_in(const void *data, Box box) {
    const Builder *builder = data;
    const double reach = builder->request.reach;
    return pushforward_scale_in(builder->p, box, fmin(reach, 11));
}

static void add_piece(Arena *arena, LineLaw *law, size_t *capacity, const Piece *piece) {
    Piece *pieces = arena_grow(arena, law->pieces, capacity, law->piece_count + 1, sizeof *piece);
    if (!pieces)
        return;
    law->pieces = pieces;
    pieces[law->piece_count++] = *piece;
    law->mass += piece->mass;
    law->atom_mass += piece->kind == PIECE_ATOM ? piece->mass : 0;
    law->unresolved_mass += piece->kind == PIECE_UNRESOLVED ? piece->mass : 0;
}

// A law without noise has no density at its atoms.
static void add_atoms(Arena *arena, const Pushforward *p, LineLaw *law, size_t *capacity) {
    const Mixture *mixture = law_as_mixture(p->score->law);
    for (size_t k = 0; mixture && !p->blur.tile_count && p->level.sigma == 0 && k < mixture->count;
         k++)
        if (mixture->variances[k] == 0)
            add_piece(
                arena, law, capacity,
                &(Piece){PIECE_ATOM, mixture->means[k], mixture->means[k], mixture->weights[k]});
}

bool line_law_build(const Context *context, Arena *arena, const Pushforward *p, LineRequest request,
                    LineLaw *law, Outcome *outcome, Error *error) {
    const size_t round = (p->map.count ? 8 : 1) * PIECES_IN_BATCH;
    const double source_scale = p->blur.tile_count ? p->blur.width : p->level.sigma;
    Builder builder = {p, request,
                       .x_scale = p->map.count ? source_scale * sqrt((double)p->map.count) : 0};
    chebyshev_rule_make(&builder.rule);
    *law = (LineLaw){.log_floor = p->log_floor, .mapped = p->map.count > 0};
    const int threads = p->map.count * p->score->law->cost > 100 ? context->threads : 1;
    const size_t room = vector_padded(p->work + 1);
    double *work = ARENA_NEW(arena, double, room *(size_t)threads);
    Verdict *verdicts = ARENA_NEW(arena, Verdict, round);
    const double piece_cost = TERMS * (double)p->map.count * (4 + (double)p->score->law->cost);
    size_t capacity = 0;
    Panels waiting = {0};
    add_atoms(arena, p, law, &capacity);
    const bool only_atoms = law->piece_count && p->score->law->bounded;
    bool fits = only_atoms || panels_cover(arena, 1, request.domain, scale_in, &builder,
                                           p->blur.tile_count ? 6 : 2, MOST_PIECES, &waiting);
    while (fits && waiting.count && !arena->failed && *outcome == OUTCOME_DONE) {
        if (!context_may_continue(context, error))
            return false;
        const size_t count = waiting.count < round ? waiting.count : round;
        const Panel *taken = waiting.items + (waiting.count -= count);
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads(threads) if (threads > 1 && count > PIECES_IN_BATCH)
        for (size_t i = 0; i < count; i += PIECES_IN_BATCH)
            judge_batch(&builder, taken + i,
                        count - i < PIECES_IN_BATCH ? count - i : PIECES_IN_BATCH, verdicts + i,
                        work + room * (size_t)omp_get_thread_num());
        for (const Verdict *verdict = verdicts; verdict < verdicts + count; verdict++) {
            const Piece *piece = &verdict->piece;
            *outcome = verdict->overflows ? OUTCOME_DIVERGED : *outcome;
            if (isnan(verdict->cut)) {
                add_piece(arena, law, &capacity, piece);
                law->roughness += verdict->roughness;
                law->folds |= verdict->fold_end;
            } else {
                panels_add(arena, &waiting, (Box){{piece->x_low}, {verdict->cut}}, 0);
                panels_add(arena, &waiting, (Box){{verdict->cut}, {piece->x_high}}, 0);
                for (size_t i = 1; i <= 2 && !arena->failed; i++)
                    waiting.items[waiting.count - i].sums[0].value = verdict->error;
            }
        }
        fits = law->piece_count + waiting.count <= MOST_PIECES &&
               (law->spent += (double)count * piece_cost) < BUDGET;
    }
    if (*outcome == OUTCOME_DONE && !(fits && !arena->failed && line_law_index(arena, law)))
        *outcome = OUTCOME_OVER_BUDGET;
    return !arena->failed || NO_MEMORY(error);
}
