#include "theory/particles/sample.h"

#include "theory/engines/gaussian/gaussian.h"
#include "theory/particles/motion/herd.h"
#include "theory/particles/motion/tiles.h"

enum { BATCH_BYTES = 8 << 20, DEVICE_BATCH_BYTES = 64 << 20 };

// Independent copies of one law, side by side.
typedef struct {
    Species species;
    size_t copies;
    // If its output is Gaussian: the mean and deviation along each axis, so that no step is taken.
    double *means, *stds;
    Herd herd; // If it has a device, its steps are taken there.
} Run;

typedef struct {
    const Context *context;
    const SamplerCase *c;
    const SampleRequest *request;
    Comparison comparison;
    Target target; // The case's, or that as one part if the sampler's score couples its pieces.
    Run *runs;     // Of the target's parts, and then of its padding.
    size_t run_count, allowance;
    size_t width, round, row_bytes;
    char *batch;
    bool diverged;
} Drawing;

static bool solve_gaussian(const Context *context, Arena *arena, const Drawing *drawing, Run *run,
                           Error *error) {
    const Law *law = run->species.score.law;
    const Target alone = {.parts = &law, .part_count = 1, .copies = 1};
    const ScoreModel *model = run->species.score.model;
    Factors factors;
    AxisGap *gaps = NULL;
    Outcome seen_in_the_points = OUTCOME_DONE;
    if (!factors_find(arena, &alone, model, 0, false, &factors, error) ||
        !gaussian_gaps(context, arena, &factors.axes, model, &drawing->comparison, &gaps,
                       &seen_in_the_points, error))
        return false;
    run->means = ARENA_NEW(arena, double, law->dim);
    run->stds = ARENA_NEW(arena, double, law->dim);
    if (arena->failed)
        return NO_MEMORY(error);
    for (size_t i = 0, j = 0; i < factors.axes.count; i++)
        for (size_t copy = 0; copy < (size_t)gaps[i].copies; copy++, j++) {
            run->means[j] = gaps[i].mean_gap;
            run->stds[j] = gaps[i].p_std;
        }
    const double *axes = law_as_mixture(law)->axes;
    run->species.mixture.axes = reals_of(arena, run->species.kernels, axes, law->dim * law->dim);
    return true;
}

static size_t batch_rows(const Drawing *drawing) {
    const size_t count = drawing->request->count, rows = drawing->round * drawing->width;
    return count < rows ? count : rows;
}

static bool try_device(Arena *arena, const Drawing *drawing, Run *run, Error *error) {
    const Context *context = drawing->context;
    if (!context->device || !drawing->comparison.sampler)
        return true;
    return species_use_device(context, arena, &run->species, false, error) &&
           (!herd_suits(&run->species) ||
            herd_begin(context->device, arena, &run->species, &drawing->c->sampler.program,
                       batch_rows(drawing), &run->herd, error));
}

static bool add_run(const Context *context, Arena *arena, Drawing *drawing, const Law *law,
                    size_t copies, Error *error) {
    const SamplerCase *c = drawing->c;
    Run *run = &drawing->runs[drawing->run_count++];
    *run = (Run){species_of(arena, &(Score){&c->score, law}, c->single_precision), copies};
    if (!drawing->comparison.sampler)
        run->species = species_exact(&run->species);
    else if (!profiles_add(context, arena, &run->species.score, &c->sampler.program,
                           &drawing->allowance, &run->species.profiles, error))
        return false;
    if (run->species.width > drawing->width)
        run->species.width = drawing->width;
    // A point mass is simulated, since the closed form can miss it by a rounding error.
    const bool gaussian = run->species.mixture.count == 1 && run->species.score.model->affine &&
                          (!law->bounded || law == c->target.pad);
    return gaussian ? solve_gaussian(context, arena, drawing, run, error)
                    : try_device(arena, drawing, run, error);
}

static bool find_runs(const Context *context, Arena *arena, Drawing *drawing, Error *error) {
    const SamplerCase *c = drawing->c;
    const Target *target = &drawing->target;
    drawing->target = c->score.own && drawing->comparison.sampler
                          ? (Target){(const Law **)&c->score.whole, 1, 1, .dim = c->target.dim}
                          : c->target;
    if (!(drawing->runs = ARENA_NEW(arena, Run, target->part_count + 1)))
        return NO_MEMORY(error);
    for (size_t i = 0; i < target->part_count; i++) {
        if (i && target->parts[i] == target->parts[i - 1])
            drawing->runs[drawing->run_count - 1].copies++;
        else if (!add_run(context, arena, drawing, target->parts[i], 1, error))
            return false;
    }
    return !target->pad_dim ||
           add_run(context, arena, drawing, target->pad, target->pad_dim, error);
}

static void draw_gaussian(Flock *flock, const Run *run) {
    const Species *species = flock->species;
    const size_t dim = species->dim, width = species->width;
    const void *axes = species->mixture.axes;
    void *along = flock->registers[axes ? REGISTER_ANSWER : REGISTER_X];
    flock_draw_noise(flock);
    species->kernels->to_doubles(flock->registers[REGISTER_NOISE], dim * width, flock->doubles);
    for (size_t j = 0; j < dim; j++)
        for (size_t at = j * width; at < (j + 1) * width; at++)
            flock->doubles[at] = run->means[j] + run->stds[j] * flock->doubles[at];
    species->kernels->from_doubles(flock->doubles, dim * width, along);
    if (axes)
        species->kernels->from_axes(axes, dim, width, along, flock->registers[REGISTER_X]);
}

// A piece's noise is told from the others' by its first coordinate.
static bool draw_piece(const Drawing *drawing, const Run *run, size_t tile, size_t coordinate,
                       void *room) {
    const SamplerCase *c = drawing->c;
    const Species *species = &run->species;
    const size_t count = tile_size(drawing->request->count, drawing->width, tile);
    char *out = drawing->batch + tile % drawing->round * drawing->width * drawing->row_bytes +
                coordinate * species->kernels->real_size;
    for (size_t n = 0; n < count; n += species->width) {
        Flock flock;
        flock_begin(
            &flock, species, c->sampler.program.registers, room,
            (NoiseKey){c->seed, tile * drawing->width + n, STREAM_SAMPLE, (uint32_t)coordinate});
        flock.stop = drawing->context->stop;
        if (run->means)
            draw_gaussian(&flock, run);
        else
            flock_place(&flock, drawing->comparison.source);
        if (!run->means && drawing->comparison.sampler)
            flock_run(&flock, &c->sampler.program);
        if (!flock_within(&flock, drawing->comparison.limit))
            return false;
        species->kernels->transpose(flock.registers[REGISTER_X], species->dim, species->width,
                                    tile_size(count, species->width, n / species->width),
                                    out + n * drawing->row_bytes, c->target.dim);
    }
    return true;
}

// The runs follow one another along the coordinates, each with its copies.
static const Run *run_at(const Drawing *drawing, size_t index) {
    const Target *target = &drawing->target;
    const size_t own_runs = drawing->run_count - (target->pad_dim > 0);
    return &drawing->runs[index < own_runs * target->copies ? index % own_runs : own_runs];
}

static bool draw_tile(void *data, size_t tile, void *room) {
    const Drawing *drawing = data;
    for (size_t i = 0, coordinate = 0; coordinate < drawing->target.dim; i++) {
        const Run *run = run_at(drawing, i);
        for (size_t copy = 0; copy < run->copies; copy++, coordinate += run->species.dim)
            if (!run->herd.device && !draw_piece(drawing, run, tile, coordinate, room))
                return false;
    }
    return true;
}

// Fills in the coordinates that the tiles have left, for the whole batch.
static bool drive_herds(Drawing *drawing, size_t first, size_t count, Error *error) {
    const SamplerCase *c = drawing->c;
    for (size_t i = 0, coordinate = 0; coordinate < drawing->target.dim; i++) {
        const Run *run = run_at(drawing, i);
        for (size_t copy = 0; copy < run->copies; copy++, coordinate += run->species.dim) {
            const Drive drive = {{c->seed, first, STREAM_SAMPLE, (uint32_t)coordinate},
                                 count,
                                 drawing->comparison.source,
                                 drawing->comparison.limit,
                                 drawing->batch + coordinate * run->species.kernels->real_size,
                                 c->target.dim};
            if (run->herd.device &&
                !herd_drive(drawing->context, &run->herd, drive, &drawing->diverged, error))
                return false;
        }
    }
    return true;
}

static bool hand_over(void *data, size_t first_tile, size_t tiles, Error *error) {
    Drawing *drawing = data;
    const SampleRequest *request = drawing->request;
    const size_t first = first_tile * drawing->width, left = request->count - first,
                 rows = tiles * drawing->width, count = rows < left ? rows : left;
    return drive_herds(drawing, first, count, error) &&
           (drawing->diverged || request->take(request->taker, drawing->batch, count, error));
}

const char *describe_divergence(Arena *arena, const SamplerCase *c) {
    return arena_printf(
        arena, "a particle passes %.2g, a million times the scale of the prior and the data%s",
        c->divergence_limit, c->single_precision ? ", or overflows precision f32" : "");
}

static bool draw_all(const Context *context, Arena *arena, Drawing *drawing, Error *error) {
    const SamplerCase *c = drawing->c;
    if ((drawing->comparison.sampler && !case_fit_score(context, c, error)) ||
        !find_runs(context, arena, drawing, error))
        return false;
    drawing->batch = arena_alloc(arena, batch_rows(drawing), drawing->row_bytes);
    if (arena->failed)
        return NO_MEMORY(error);
    Tiles tiles = {tiles_for(drawing->request->count, drawing->width),
                   drawing->round,
                   0,
                   drawing,
                   draw_tile,
                   hand_over};
    for (size_t i = 0; i < drawing->run_count; i++) {
        const size_t room = flock_room(&drawing->runs[i].species, c->sampler.program.registers);
        tiles.room = room > tiles.room ? room : tiles.room;
    }
    if (!tiles_run(context, &tiles, &drawing->diverged, error))
        return false;
    const bool diverged = drawing->diverged;
    if (drawing->request->diverged)
        *drawing->request->diverged = diverged;
    const char *how = describe_divergence(arena, c);
    if (!how)
        return NO_MEMORY(error);
    return !diverged ||
           CANNOT_COMPUTE(error, "the sampler diverged: %s; take more steps or another scheme",
                          how);
}

bool sample_case(const Context *context, const SamplerCase *c, const SampleRequest *request,
                 Error *error) {
    static const Pair PAIRS[] = {[SAMPLE_OUTPUT] = PAIR_OUTPUT,
                                 [SAMPLE_DATA] = PAIR_EARLY,
                                 [SAMPLE_NOISED] = PAIR_EARLY,
                                 [SAMPLE_PRIOR] = PAIR_PRIOR};
    if (c->target.dim > SAMPLE_MOST_DIMENSIONS)
        return BAD_INPUT(error,
                         "target: %zu dimensions are over the limit of %d for samples; lower "
                         "copies or pad.dim",
                         c->target.dim, SAMPLE_MOST_DIMENSIONS);
    Drawing drawing = {context, c, request, comparison_of(c, PAIRS[request->law]),
                       .allowance = PROFILE_ALLOWANCE};
    drawing.comparison.reference = (Level){0}; // So that a gap in the means is the mean itself.
    if (request->law == SAMPLE_DATA)
        drawing.comparison.source = (Level){.alpha = 1};
    drawing.row_bytes = c->target.dim * (c->single_precision ? sizeof(float) : sizeof(double));
    const bool narrow = c->target.parts[0]->dim > 16 || c->target.dim > 4096;
    drawing.width = narrow ? TILE_QUANTUM : WIDEST_TILE;
    // On a GPU a batch's size can change the rounding, so it must not follow the threads.
    const size_t threads = context->device ? 1 : (size_t)context->threads;
    drawing.round = tiles_for(context->device ? DEVICE_BATCH_BYTES : BATCH_BYTES,
                              threads * drawing.width * drawing.row_bytes) *
                    threads;
    Arena arena = {0};
    const bool ok = draw_all(context, &arena, &drawing, error);
    arena_free(&arena);
    return ok;
}
