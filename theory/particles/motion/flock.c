#include "theory/particles/motion/flock.h"

#include <string.h>

// Stands for the number of a draw where the data are drawn.
#define DRAW_OF_DATA UINT32_MAX

static size_t register_size(const Species *species) {
    return species->dim * species->width;
}

// Noises are drawn several at once where one would leave much of a counter's words unused.
static size_t noises_at_once(size_t dim) {
    return dim > 16 || dim % 4 == 0 ? 1 : dim % 2 == 0 ? 2 : 4;
}

static size_t noise_rows(size_t dim) {
    return (noises_at_once(dim) * dim + ROWS_PER_COUNTER - 1) / ROWS_PER_COUNTER * ROWS_PER_COUNTER;
}

size_t flock_bytes_of_reals(const Species *species, int registers) {
    const size_t rows = (size_t)registers * species->dim + noise_rows(species->dim);
    return (rows * species->width + tile_work(species->dim, species->width)) *
           species->kernels->real_size;
}

size_t flock_room(const Species *species, int registers) {
    const size_t doubles =
        2 * register_size(species) + species->width +
        (species->mixture.count && !species->score.model->own ? 0 : species->score.law->work);
    return flock_bytes_of_reals(species, registers) + doubles * sizeof(double);
}

void flock_lay_out(Flock *flock, const Species *species, int registers, void *room, NoiseKey key) {
    const size_t real_size = species->kernels->real_size,
                 bytes = register_size(species) * real_size;
    char *start = room;
    *flock = (Flock){.species = species, .key = key, .noises = start + (size_t)registers * bytes};
    flock->work = flock->noises + noise_rows(species->dim) * species->width * real_size;
    flock->doubles = (double *)(start + flock_bytes_of_reals(species, registers));
    for (int r = 0; r < registers; r++)
        flock->registers[r] = start + (size_t)r * bytes;
}

void flock_begin(Flock *flock, const Species *species, int registers, void *room, NoiseKey key) {
    flock_lay_out(flock, species, registers, room, key);
    memset(room, 0, (size_t)(flock->noises - (char *)room));
}

void flock_update(Flock *flock, const Update *update) {
    flock->species->kernels->update(update, flock->registers, register_size(flock->species));
}

void flock_copy(Flock *to, int target, const Flock *from, int source) {
    from->species->kernels->to_doubles(from->registers[source], register_size(from->species),
                                       to->registers[target]);
}

// A random score also takes draws, so the noises remember their own.
size_t flock_next_noise(Flock *flock, uint32_t *draw) {
    const size_t dim = flock->species->dim, at_once = noises_at_once(dim);
    if (flock->noises_left == 0) {
        flock->noises_draw = flock->key.draw++;
        flock->noises_left = at_once;
    }
    *draw = flock->noises_draw;
    return (at_once - flock->noises_left--) * dim;
}

void flock_draw_noise(Flock *flock) {
    const Species *species = flock->species;
    NoiseKey key = flock->key;
    const size_t row = flock_next_noise(flock, &key.draw);
    if (row == 0)
        species->kernels->normals(key, noise_rows(species->dim), species->width, flock->noises);
    flock->registers[REGISTER_NOISE] =
        flock->noises + row * species->width * species->kernels->real_size;
}

static void draw_components(Flock *flock, const Mixture *mixture, double *points) {
    const Species *species = flock->species;
    const size_t dim = species->dim, width = species->width;
    double *uniforms = points + dim * width;
    NoiseKey key = flock->key;
    key.draw = DRAW_OF_DATA;
    species->kernels->uniforms(key, ROWS_PER_COUNTER, width, flock->work);
    species->kernels->to_doubles(flock->work, width, uniforms);
    flock_draw_noise(flock);
    species->kernels->to_doubles(flock->registers[REGISTER_NOISE], dim * width, points);
    for (size_t n = 0; n < width; n++) {
        const size_t k = mixture_component(mixture, uniforms[n]);
        const double *variances = mixture->variances + k * mixture->widths, std = sqrt(*variances);
        for (size_t j = 0; j < dim; j++)
            points[j * width + n] =
                mixture->means[k * dim + j] +
                points[j * width + n] * (mixture->widths == 1 ? std : sqrt(variances[j]));
    }
}

static void draw_one_by_one(const Flock *flock, double *points) {
    const Law *law = flock->species->score.law;
    const size_t width = flock->species->width;
    const NoiseKey key = flock->key;
    double *point = points + law->dim * width;
    for (size_t n = 0; n < width; n++) {
        // The high bit keeps these counters apart from the noises'.
        const uint64_t index = (key.first + n) | (uint64_t)key.stream << 40 | (uint64_t)1 << 63;
        Random random = random_start(key.seed, key.block, index);
        law->type->draw(law, &random, point);
        for (size_t j = 0; j < law->dim; j++)
            points[j * width + n] = point[j];
    }
}

void flock_place(Flock *flock, Level level) {
    const Species *species = flock->species;
    const Mixture *mixture = law_as_mixture(species->score.law);
    if (level.alpha != 0) {
        if (mixture && !mixture->axes)
            draw_components(flock, mixture, flock->doubles);
        else
            draw_one_by_one(flock, flock->doubles);
        species->kernels->from_doubles(flock->doubles, register_size(species),
                                       flock->registers[REGISTER_X]);
    }
    flock_draw_noise(flock);
    FLOCK_SET(flock, REGISTER_X, {REGISTER_X, level.alpha}, {REGISTER_NOISE, level.sigma});
}

// Any law answers in f64, whatever the particles' precision.
static void evaluate_in_doubles(const Flock *flock, Level level, Ask ask, const Tile *tile) {
    const Species *species = flock->species;
    const size_t size = register_size(species), width = species->width;
    double *x = flock->doubles, *answer = x + size, *log_density = answer + size;
    species->kernels->to_doubles(tile->x, size, x);
    const Query query = {width,
                         width,
                         x,
                         tile->answer ? answer : NULL,
                         NULL,
                         tile->log_density ? log_density : NULL,
                         log_density + width};
    if (species->device_law && level.sigma > 0)
        device_score_ask(species->device_law, level, ask, &query);
    else
        profiles_evaluate(species->profiles, species->score.law, level, ask, &query);
    if (tile->answer)
        species->kernels->from_doubles(answer, size, tile->answer);
    if (tile->log_density)
        species->kernels->from_doubles(log_density, width, tile->log_density);
}

static void evaluate(const Flock *flock, Level level, Ask ask, const Tile *tile) {
    const Species *species = flock->species;
    if (!species->mixture.count)
        evaluate_in_doubles(flock, level, ask, tile);
    else if (species->mixture.widths == 1)
        species->kernels->isotropic(&species->mixture, level, ask, tile);
    else
        species->kernels->anisotropic(&species->mixture, level, ask, tile);
}

static void ask_own(Flock *flock, Level level, Ask ask, int input) {
    const Species *species = flock->species;
    const size_t size = register_size(species), width = species->width;
    double *x = flock->doubles, *answer = x + size;
    species->kernels->to_doubles(flock->registers[input], size, x);
    const Query query = {width, width, x, answer, .work = answer + size, .latent = &flock->key};
    if (species->device_own)
        device_score_ask(species->device_own, level, ask, &query);
    else
        score_evaluate(&species->score, level, ask, &query);
    flock->key.draw += score_is_random(species->score.model);
    species->kernels->from_doubles(answer, size, flock->registers[REGISTER_ANSWER]);
}

void flock_ask(Flock *flock, Level level, Ask ask, int input) {
    const Species *species = flock->species;
    if (species->score.model->own) {
        ask_own(flock, level, ask, input);
        return;
    }
    const ScoreRecipe recipe = score_recipe(species->score.model, level, ask);
    const Tile tile = {species->width, flock->registers[input], flock->registers[REGISTER_ANSWER],
                       NULL, flock->work};
    evaluate(flock, recipe.level, recipe.ask, &tile);
    if (!species->score.model->exact)
        species->kernels->distort(&recipe.distortion, species->score.direction, species->dim,
                                  &tile);
}

void flock_log_density(Flock *flock, Level level, int input, void *row) {
    evaluate(flock, level, ASK_SCORE,
             &(Tile){flock->species->width, flock->registers[input], NULL, row, flock->work});
}

void flock_add_squares(const Flock *flock, int input, double weight, void *row) {
    const Species *species = flock->species;
    species->kernels->add_squares(flock->registers[input], species->dim, species->width, weight,
                                  row);
}

void flock_run_stage(Flock *flock, const Stage *stage) {
    if (stage->ask != ASK_NOTHING)
        flock_ask(flock, stage->level, stage->ask, stage->input);
    for (int u = 0; u < stage->update_count; u++)
        flock_update(flock, &stage->updates[u]);
}

void flock_run(Flock *flock, const Program *program) {
    for (size_t s = 0; s < program->count && !flock_stopped(flock); s++) {
        if (program->stages[s].draws)
            flock_draw_noise(flock);
        flock_run_stage(flock, &program->stages[s]);
    }
}

bool flock_within(const Flock *flock, double limit) {
    return flock->species->kernels->within(flock->registers[REGISTER_X],
                                           register_size(flock->species), limit);
}
