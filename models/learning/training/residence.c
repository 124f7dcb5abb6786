// Where a training computes. On a GPU its arrays stay there from step to step, and between
// `training_enter` and `training_leave` the training points to those and to the card's kernels.
#include "models/learning/tape/mirrors.h"
#include "models/learning/training/training.h"
#include "models/targets/images/atoms.h"

// What changes places.
typedef struct {
    const LayerKernels *kernels;
    void *gradients, *copies[MOST_LEARNERS][COPY_COUNT];
    Pool data;
} Belongings;

struct Residence {
    Mirrors mirrors;
    Belongings at_home;
    void *gradients;
    Pool data;
};

// A pick from this pool takes the same random number, and image, as a draw of the target.
static Pool send_images(const Training *training, Mirrors *mirrors) {
    enum { BATCH = 256 };
    const Target *target = training->target;
    const size_t dim = target->dim;
    const Atoms *atoms = target_piece_count(target) == 1 ? law_as_atoms(target->parts[0]) : NULL;
    if (!atoms || atoms->count * dim * sizeof(float) > device_budget(training->device))
        return (Pool){0};
    const Pool pool = {atoms->count, dim, mirrors_add(mirrors, atoms->count * dim * sizeof(float))};
    float *batch = ARENA_NEW(&mirrors->arena, float, BATCH *dim);
    const double *mean = training->network.data_mean, std = training->network.data_std;
    for (size_t first = 0; pool.points && batch && first < pool.count; first += BATCH) {
        const size_t count = pool.count - first < BATCH ? pool.count - first : BATCH;
        for (size_t n = 0; n < count; n++)
            for (size_t j = 0; j < dim; j++)
                batch[n * dim + j] =
                    (float)((pixel_value(atoms->pixels[(first + n) * dim + j]) - mean[j]) / std);
        training->device->kernels->upload(batch, pool.points + first * dim,
                                          count * dim * sizeof *batch);
    }
    return pool;
}

// One shard takes the batch, in tiles that are as wide and as even as can be.
static Residence *move_in(Training *training) {
    Arena arena = {0};
    Residence *residence = ARENA_NEW(&arena, Residence, 1);
    if (!residence)
        return NULL;
    Mirrors *mirrors = &residence->mirrors;
    *mirrors = (Mirrors){training->device, arena};
    const size_t tiles = (training->batch + MOST_COLUMNS - 1) / MOST_COLUMNS;
    training->tile = padded_columns((training->batch + tiles - 1) / tiles);
    training->shards = 1;
    residence->gradients = mirrors_add(mirrors, training_largest_body(training) * sizeof(float));
    residence->data = training->data.count ? training->data : send_images(training, mirrors);
    return residence;
}

static bool take_belongings(Training *training, Residence *residence) {
    Belongings *home = &residence->at_home;
    *home = (Belongings){training->kernels, training->gradients, .data = training->data};
    for (size_t i = 0; i < training->learner_count; i++)
        for (Copy copy = 0; copy < COPY_COUNT; copy++) {
            Learner *learner = &training->learners[i];
            home->copies[i][copy] = learner->copies[copy];
            learner->copies[copy] = mirrors_find(&residence->mirrors, learner->copies[copy],
                                                 learner->body->size * sizeof(float), true);
        }
    training->kernels = training->device->kernels->layers[!training->takes_differences];
    training->gradients = residence->gradients;
    training->data = residence->data;
    training->mirrors = &residence->mirrors;
    return !residence->mirrors.arena.failed && device_works(training->device, NULL);
}

void training_enter(Training *training, int threads) {
    training->calls = 0;
    training->descended = false;
    training->given_up = false;
    if (training->device) {
        device_note(training->device, USE_TRAINING);
        device_enter(training->device);
        if (!training->residence)
            training->residence = move_in(training);
        if (!training->residence || !take_belongings(training, training->residence))
            training->lacks_room = true;
    }
    crew_start(&training->crew, training->shards, (size_t)threads);
}

bool training_leave(Training *training, Error *error) {
    crew_dismiss(&training->crew);
    if (training->residence) {
        const Belongings *home = &training->residence->at_home;
        for (size_t i = 0; i < training->learner_count; i++)
            for (Copy copy = 0; copy < COPY_COUNT; copy++)
                training->learners[i].copies[copy] = home->copies[i][copy];
        training->kernels = home->kernels;
        training->gradients = home->gradients;
        training->data = home->data;
        training->lacks_room |= training->mirrors->arena.failed;
    }
    return (!training->device || device_leave(training->device, error)) &&
           (!training->lacks_room ||
            CANNOT_COMPUTE(error, "out of memory for a step; make the network smaller"));
}

bool training_fetch(const Training *training, Error *error) {
    if (!training->residence)
        return true;
    device_enter(training->device);
    mirrors_fetch(training->mirrors);
    return device_leave(training->device, error);
}

void training_end(Training *training) {
    for (size_t i = 0; i < MOST_SHARDS; i++) {
        arena_free(&training->desks[i].arena);
        training->desks[i] = (Desk){0};
    }
    Arena arena = training->residence ? training->residence->mirrors.arena : (Arena){0};
    arena_free(&arena);
    training->residence = NULL;
    training->mirrors = NULL;
}
