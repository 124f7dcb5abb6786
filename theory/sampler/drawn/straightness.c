// Liu, Gong and Liu's straightness: the mean over paths and times of |dX/dt - chord / (T -
// delta)|^2, with the path taken as straight within each step.
#include "models/targets/laws/product.h"
#include "theory/particles/bounds/poll.h"
#include "theory/particles/sample.h"
#include "theory/sampler/drawn/drawn.h"

enum { MOST_DIMENSIONS = 4096, OWN_REGISTERS = 2 };

// The mean square of the velocity, less the square of its mean.
static bool follow(const void *data, Flock flocks[2], double *row) {
    const SamplerCase *c = data;
    const Sampler *sampler = &c->sampler;
    const int start = sampler->program.registers, move = start + 1;
    const double span = sampler->process.T - sampler->process.delta;
    Flock *flock = flocks;
    flock_place(flock, sampler->prior);
    FLOCK_SET(flock, start, {REGISTER_X, 1});
    for (size_t k = 0; k < sampler->steps && !flock_stopped(flock); k++) {
        const Program step = sampler_step(sampler, k);
        const double h = sampler->points[k].level.t - sampler->points[k + 1].level.t;
        FLOCK_SET(flock, move, {REGISTER_X, 1});
        flock_run(flock, &step);
        FLOCK_SET(flock, move, {REGISTER_X, 1}, {move, -1});
        flock_add_squares(flock, move, 1 / (h * span), row);
    }
    FLOCK_SET(flock, move, {REGISTER_X, 1}, {start, -1});
    flock_add_squares(flock, move, -1 / (span * span), row);
    for (size_t n = 0; n < flock->species->width; n++)
        row[n] = fmax(row[n], 0);
    return flock_within(flock, c->divergence_limit);
}

bool measure_straightness(Drawn *drawn, const char *argument, Metric *metric, Error *error) {
    (void)argument;
    const SamplerCase *c = drawn->c;
    const int registers = c->sampler.program.registers + OWN_REGISTERS;
    *metric = (Metric){
        .kind = ESTIMATE_STATISTICAL,
        .unavailable =
            score_is_random(&c->score)            ? "a generator's steps are random"
            : c->samples.count                    ? "a file of samples has no paths"
            : plan_is_random(&c->sampler.program) ? "it needs a sampler without noise"
            : c->sampler.steps == 1               ? "one step is always straight; take more"
            : c->target.dim > MOST_DIMENSIONS || registers > MOST_REGISTERS
                ? "it takes up to 4,096 dimensions, and a scheme with two registers to spare"
                : NULL};
    if (metric->unavailable)
        return true;
    const Law *law = c->score.own ? c->score.whole : target_as_law(drawn->scratch, &c->target);
    if (!law)
        return NO_MEMORY(error);
    const Species species = species_of(drawn->scratch, &(Score){&c->score, law}, false);
    bool diverged = false;
    const Subject subject = {drawn->context, c,        drawn->points.count, 0, species,
                             species,        &diverged};
    const Poll poll = {&species, STREAM_PATH, registers, subject.particles, 1, 0, c, follow};
    Tally tally;
    if (drawn->scratch->failed)
        return NO_MEMORY(error);
    if (!poll_run(&subject, &poll, &tally, error))
        return false;
    if (diverged)
        metric->unavailable = describe_divergence(drawn->arena, c);
    else
        metric->interval = tally_interval(tally, RISK_OF_ESTIMATE);
    return !drawn->arena->failed || NO_MEMORY(error);
}
