#include "models/learning/training/lesson.h"

#include "kernels/random/draws.h"

enum { WARM_UP = 100, NOISE_STREAMS = 0x7E0000 };

typedef struct {
    Training *training;
    const Learner *learner; // NULL on a visit.
    Teach *teach;
    const void *argument;
    size_t count;
    double losses[MOST_SHARDS];
} Course;

static bool refit_desk(Desk *desk, const Training *training, size_t capacity) {
    arena_free(&desk->arena);
    *desk = (Desk){0};
    desk->room = training->device
                     ? device_alloc(training->device, &desk->arena, capacity + LAYER_QUANTUM)
                     : arena_alloc(&desk->arena, capacity + LAYER_QUANTUM, 1);
    desk->staging =
        ARENA_NEW(&desk->arena, double,
                  (2 * training->target->dim + 1) * training->tile + training->target->work);
    desk->capacity = desk->room && desk->staging ? capacity : 0;
    return desk->room && desk->staging;
}

// A GPU's one shard takes narrower tiles where a wide one would crowd the card.
static bool narrow_tiles(Training *training, const Desk *desk, size_t peak) {
    const bool crowds = training->device && training->tile > COLUMN_QUANTUM &&
                        peak > desk->capacity + device_budget(training->device);
    if (crowds)
        training->tile = padded_columns(training->tile / 2);
    return crowds;
}

static double teach_tile(const Course *course, size_t first, Weights weights, const Desk *desk,
                         Tape *tape) {
    const Training *training = course->training;
    const size_t columns = training->tile, left = course->count - first;
    double share[MOST_COLUMNS];
    Random random[MOST_COLUMNS];
    const double each = 1 / (double)course->count;
    for (size_t n = 0; n < columns; n++)
        share[n] = n < left ? each : 0;
    random_starts(training->seed, STREAM_LESSONS + training->calls, training->step << 32 | first,
                  columns, random);
    tape_begin(tape, training->kernels, training->type, desk->room, desk->capacity);
    tape->mirrors = training->mirrors;
    const NoiseKey noise = {training->seed, first, NOISE_STREAMS + training->calls,
                            .draw = (uint32_t)training->step};
    const double loss = course->teach(&(Lesson){training, course->argument, tape, weights, columns,
                                                first, left < columns ? left : columns, share,
                                                random, noise, desk->staging});
    if (weights.gradients && !tape->swept)
        tape_backward(tape);
    return loss;
}

static bool gives_up(Training *training) {
    if (!training->descended && training->stop && atomic_load(training->stop))
        training->given_up = true;
    return training->given_up;
}

// A tile that did not fit may have added part of its gradient, so its shard starts again. On a
// visit it has changed nothing after that point, and only it is repeated.
static void teach_shard(void *job, size_t shard, size_t thread) {
    Course *course = job;
    Training *training = course->training;
    const Learner *learner = course->learner;
    const size_t start = shard * training->tile;
    Desk *desk = &training->desks[thread];
    Weights weights = {0};
    if (learner)
        weights = (Weights){learner->copies[COPY_WEIGHTS],
                            (char *)training->gradients +
                                shard * learner->body->size * real_bytes(training->type)};
    Tape tape;
    bool has_room = desk->staging || refit_desk(desk, training, 0);
    for (size_t first = start; has_room && first < course->count && !gives_up(training);) {
        if (first == start && learner)
            training->kernels->clear(weights.gradients, learner->body->size);
        const double loss = teach_tile(course, first, weights, desk, &tape);
        if (tape_fits(&tape)) {
            course->losses[shard] = (first == start ? 0 : course->losses[shard]) + loss;
            first += training->shards * training->tile;
            continue;
        }
        has_room = tape.peak < SIZE_MAX && (narrow_tiles(training, desk, tape.peak) ||
                                            refit_desk(desk, training, tape.peak));
        first = learner ? start : first;
    }
    if (!has_room)
        training->lacks_room = true;
}

static double run_course(Course course) {
    Training *training = course.training;
    double loss = 0;
    if (!training->lacks_room)
        crew_run(&training->crew, teach_shard, &course);
    training->calls++;
    for (size_t i = 0; i < training->shards; i++)
        loss += course.losses[i];
    return loss;
}

double training_differentiate(Training *training, const Learner *learner, Teach *teach,
                              const void *argument) {
    return run_course((Course){training, learner, teach, argument, training->batch});
}

double training_visit(Training *training, size_t count, Teach *teach, const void *argument) {
    return run_course((Course){training, NULL, teach, argument, count});
}

Schedule training_schedule(const Training *training) {
    return (Schedule){training->step, training->steps, value_get_number(training->recipe, "rate")};
}

typedef struct {
    const LayerKernels *kernels;
    AdamStep whole;
} Descent;

static void descend_part(void *job, size_t part, size_t thread) {
    (void)thread;
    const Descent *descent = job;
    AdamStep step = descent->whole;
    const size_t quanta = step.count / COLUMN_QUANTUM;
    step.first = quanta * part / step.shards * COLUMN_QUANTUM;
    step.count = quanta * (part + 1) / step.shards * COLUMN_QUANTUM - step.first;
    descent->kernels->adam(&step);
}

double training_descend(Training *training, Learner *learner, Schedule schedule, Teach *teach,
                        const void *argument) {
    const double loss = training_differentiate(training, learner, teach, argument);
    if (training->given_up)
        return loss;
    training->descended = true;
    const size_t size = learner->body->size;
    const double done = (double)schedule.step + 1,
                 beta1 = value_get_number(training->recipe, "beta1"),
                 beta2 = value_get_number(training->recipe, "beta2");
    const double rate = schedule.rate * fmin(done / WARM_UP, 1) *
                        (1 + cos(M_PI * (double)schedule.step / (double)schedule.steps)) / 2;
    for (Copy copy = COPY_MEAN; schedule.step == 0 && copy <= COPY_SQUARE; copy++)
        training->kernels->clear(learner->copies[copy], size);
    void *const *copies = learner->copies;
    Descent descent = {
        training->kernels,
        {0, size, training->gradients, training->shards, size, copies[COPY_WEIGHTS],
         copies[COPY_AVERAGE], copies[COPY_MEAN], copies[COPY_SQUARE], beta1, beta2, 1e-8,
         rate / (1 - pow(beta1, done)), 1 / (1 - pow(beta2, done)),
         // The average forgets faster at first, so that it soon leaves the random start.
         fmin(value_get_number(training->recipe, "average"), done / (done + 9))}};
    crew_run(&training->crew, descend_part, &descent);
    return loss;
}

void learner_inherit(const Training *training, const Learner *from, Learner *to) {
    for (Copy copy = from == to ? COPY_WEIGHTS : COPY_AVERAGE; copy <= COPY_WEIGHTS; copy++)
        training->kernels->copy(from->copies[COPY_AVERAGE], to->copies[copy], from->body->size);
}

Variable *lesson_noise(Lesson *lesson, size_t rows, bool paired) {
    Variable *z = tape_noise(lesson->tape, rows, lesson->columns, lesson->noise, paired);
    lesson->noise.block += (uint32_t)((rows + ROWS_PER_COUNTER - 1) / ROWS_PER_COUNTER);
    return z;
}

static bool follows(size_t column, bool paired) {
    return paired && column % 2;
}

// From a number for each pair, to one for each column.
static void spread_over_pairs(const Lesson *lesson, bool paired, double *numbers) {
    for (size_t n = lesson->columns; paired && n-- > 0;)
        numbers[n] = numbers[n / 2];
}

void lesson_uniforms(Lesson *lesson, bool paired, double *uniforms) {
    random_uniforms(lesson->random, lesson->columns >> paired, 1 + paired, uniforms);
    spread_over_pairs(lesson, paired, uniforms);
}

Variable *lesson_pick(Lesson *lesson, Pool pool, bool paired) {
    double uniforms[MOST_COLUMNS];
    size_t indices[MOST_COLUMNS];
    lesson_uniforms(lesson, paired, uniforms);
    for (size_t n = 0; n < lesson->columns; n++)
        indices[n] = (size_t)(int64_t)(uniforms[n] * (double)pool.count);
    return tape_gather(lesson->tape, pool, lesson->columns, indices);
}

Variable *lesson_data(Lesson *lesson, bool paired) {
    const Training *training = lesson->training;
    const size_t dim = training->target->dim, columns = lesson->columns;
    if (training->data.count)
        return lesson_pick(lesson, training->data, paired);
    double *point = lesson->staging + dim * columns;
    for (size_t n = 0; n < columns; n++) {
        if (!follows(n, paired))
            training_draw(training, training->target, &lesson->random[n], point);
        for (size_t j = 0; j < dim; j++)
            lesson->staging[j * columns + n] = point[j];
    }
    return tape_numbers(lesson->tape, dim, columns, lesson->staging);
}

void lesson_ratios(Lesson *lesson, bool paired, double *ratios) {
    const Network *network = &lesson->training->network;
    const size_t count = lesson->columns >> paired;
    random_normals(lesson->random, count, 1 + paired, ratios);
    for (size_t n = 0; n < count; n++) {
        const double z =
            fabs(ratios[n]) < NOISE_REACH ? ratios[n] : copysign(NOISE_REACH, ratios[n]);
        ratios[n] = network->noise_mean + network->noise_std * z;
    }
    kernels_best()->exp(ratios, ratios, count);
    spread_over_pairs(lesson, paired, ratios);
}
