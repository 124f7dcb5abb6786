#include "models/learning/training/training.h"

#include <omp.h>
#include <string.h>

static const double ADVANCE_SECONDS = 0.05;

// Sets the data's mean and scale. Returns a number that tells this target from others.
static double study_data(const Target *target, Network *network, double *work) {
    double total = 0, mark = 0;
    Random random = random_start(0, STREAM_MARK, 0);
    target_moments(target, network->data_mean, work);
    for (size_t j = 0; j < target->dim; j++) {
        total += work[j];
        mark += random_uniform(&random) * network->data_mean[j];
    }
    network->data_std = total > 0 ? sqrt(total / (double)target->dim) : 1;
    for (int draw = 0; draw < 256; draw++) {
        target_draw(target, (Level){.alpha = 1}, &random, work);
        for (size_t j = 0; j < target->dim; j++)
            mark += random_uniform(&random) * work[j];
    }
    return mark + network->data_std;
}

Learner *training_add_learner(Arena *arena, Training *training, const char *name,
                              const Body *body) {
    const size_t index = training->learner_count++;
    Learner *learner = &training->learners[index];
    *learner = (Learner){name, body};
    for (Copy copy = 0; copy < COPY_COUNT; copy++)
        learner->copies[copy] = arena_alloc(arena, body->size, real_bytes(training->type));
    for (Copy copy = COPY_AVERAGE; !arena->failed && copy <= COPY_WEIGHTS; copy++)
        body_initialise(body, training->type, training->seed,
                        index ? STREAM_LEARNERS + (uint32_t)index : STREAM_WEIGHTS,
                        learner->copies[copy]);
    return learner;
}

Pool training_new_pool(Arena *arena, size_t count, size_t dim) {
    return (Pool){count, dim, arena_alloc(arena, count, dim * sizeof(float))};
}

Pool training_add_pool(Arena *arena, Training *training, const char *name, size_t count,
                       size_t dim) {
    training->pools[training->pool_count].name = name;
    return training->pools[training->pool_count++].pool = training_new_pool(arena, count, dim);
}

void training_draw(const Training *training, const Target *target, Random *random, double *point) {
    target_draw(target, (Level){.alpha = 1}, random, point);
    for (size_t j = 0; j < target->dim; j++)
        point[j] = (point[j] - training->network.data_mean[j]) / training->network.data_std;
}

Pool training_draw_pool(Arena *arena, const Training *training, const Target *target, size_t count,
                        uint32_t stream) {
    const Pool pool = training_new_pool(arena, count, target->dim);
    double *point = ARENA_NEW(arena, double, target->dim);
    for (size_t i = 0; !arena->failed && i < count; i++) {
        Random random = random_start(training->seed, STREAM_POOLS + stream, i);
        training_draw(training, target, &random, point);
        for (size_t j = 0; j < pool.dim; j++)
            pool.points[i * pool.dim + j] = (float)point[j];
    }
    return pool;
}

size_t training_largest_body(const Training *training) {
    size_t largest = 0;
    for (size_t i = 0; i < training->learner_count; i++)
        if (training->learners[i].body->size > largest)
            largest = training->learners[i].body->size;
    return largest;
}

static void make_room(Arena *arena, Training *training) {
    const BodyKind *kind = training->network.body.kind;
    const size_t shards = (training->batch + kind->shard - 1) / kind->shard;
    training->tile = kind->tile;
    training->shards = shards < MOST_SHARDS ? shards : MOST_SHARDS;
    training->gradients = arena_alloc(arena, training->shards * training_largest_body(training),
                                      real_bytes(training->type));
}

bool training_start(Arena *arena, Training *training, Error *error) {
    const Target *target = training->target;
    double *work = ARENA_NEW(arena, double, target->dim);
    if (!work)
        return NO_MEMORY(error);
    const double mark = study_data(target, &training->network, work),
                 count = value_get_number(training->recipe, "n");
    if (!isfinite(mark))
        return BAD_INPUT(error, "target: its variance overflows; scale it down");
    training->network.data_std /= training->spread;
    if (training->keeps_units) {
        memset(training->network.data_mean, 0, target->dim * sizeof(double));
        training->network.data_std = 1;
    }
    value_put(arena, training->recipe, "seed", value_new_number(arena, (double)training->seed));
    value_put(arena, training->recipe, "target", value_new_number(arena, mark));
    training->kernels = layer_kernels_for(isa_widest(), training->type == REAL_F32);
    training->bins = training->steps < MOST_LOSS_BINS ? training->steps : MOST_LOSS_BINS;
    training_add_learner(arena, training, NULL, &training->network.body);
    if (count > 0 && !training->method->draws_own_data)
        training->data = training_draw_pool(arena, training, target, (size_t)count, 0);
    if (!arena->failed && training->method->start)
        training->method->start(arena, training);
    make_room(arena, training);
    return !arena->failed || NO_MEMORY(error);
}

static bool is_finite(Tensor row) {
    int wild = 0;
    for (size_t n = 0; n < row.columns; n++)
        wild |= !isfinite(tensor_get(row, 0, n));
    return !wild;
}

static bool state_is_finite(Training *training) {
    bool finite = is_finite((Tensor){REAL_F64, 1, training->bins, 0, training->loss_sums});
    for (const Learner *learner = training->learners;
         learner < training->learners + training->learner_count; learner++)
        for (Copy copy = 0; copy < COPY_COUNT; copy++)
            finite &= training->device ? training->device->kernels->particles[1]->within(
                                             learner->copies[copy], learner->body->size, INFINITY)
                                       : is_finite((Tensor){training->type, 1, learner->body->size,
                                                            0, learner->copies[copy]});
    return finite;
}

bool training_advance(int threads, Training *training, Error *error) {
    const size_t first = training->step;
    const double start = omp_get_wtime();
    training_enter(training, threads);
    while (!training->lacks_room) {
        const double loss = training->method->step(training);
        if (training->given_up)
            break;
        training->calls = 0;
        training->descended = false;
        training->loss_sums[training->step * training->bins / training->steps] += loss;
        if (++training->step >= training->steps || omp_get_wtime() - start >= ADVANCE_SECONDS)
            break;
    }
    const bool finite = !training->lacks_room && state_is_finite(training);
    if (!training_leave(training, error))
        return false;
    return finite ||
           CANNOT_COMPUTE(error,
                          "the loss stopped being finite between steps %zu and %zu; lower %s.rate",
                          first, training->step, training->path);
}

static size_t bin_start(const Training *training, size_t bin) {
    return run_start(bin, training->bins, training->steps);
}

double training_loss(const Training *training, size_t bin, size_t *end) {
    *end = bin_start(training, bin + 1);
    return training->loss_sums[bin] / (double)(*end - bin_start(training, bin));
}
