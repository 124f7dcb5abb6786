// Every variant of the image kernels against plain loops, at awkward sizes.
#include "base/arrays/tensor.h"
#include "tests/support/check.h"
#include "tests/support/image_reference.h"

#include <math.h>

enum { MOST_RESULTS = 8 };

// One table's run of a seeded job, and the arrays that it wrote.
typedef struct {
    Arena *arena;
    const ImageKernels *kernels;
    RealType type;
    uint64_t seed;
    size_t count;
    Tensor results[MOST_RESULTS];
} Trial;

// The numbers are floats, so that every precision starts alike.
static Tensor drawn(Trial *trial, size_t count, double low, double high) {
    const Tensor array = {trial->type, 1, count, count,
                          arena_alloc(trial->arena, count, real_bytes(trial->type))};
    for (size_t n = 0; n < count; n++)
        tensor_set(array, 0, n, (float)uniform_between(&trial->seed, low, high));
    return array;
}

static void *given(Trial *trial, size_t count) {
    return drawn(trial, count, -1, 1).data;
}

static void *result(Trial *trial, size_t count) {
    trial->results[trial->count] = drawn(trial, count, -1, 1);
    return trial->results[trial->count++].data;
}

// Full of NaN, which shows if it is read before it is written.
static void *scratch(Trial *trial, size_t reals) {
    const size_t bytes = reals * real_bytes(trial->type);
    unsigned char *room = arena_alloc(trial->arena, bytes + 1, 1);
    for (size_t n = 0; n < bytes; n++)
        room[n] = 0xFF;
    return room;
}

static size_t up_to(Trial *trial, size_t most) {
    return (size_t)uniform_between(&trial->seed, 1, (double)most + 1);
}

static bool toss(Trial *trial) {
    return up_to(trial, 2) == 1;
}

static void convolution_job(Trial *trial) {
    Convolution of = {0};
    of.shape.channels = up_to(trial, 36);
    of.shape.height = up_to(trial, 9);
    of.shape.width = up_to(trial, 9);
    of.outputs = up_to(trial, 20);
    of.columns = 16 * up_to(trial, 3);
    of.side = up_to(trial, 4) == 1 ? 1 : 3;
    of.stride = of.side * of.side * of.shape.channels + up_to(trial, 3) - 1;
    of.weight = given(trial, of.outputs * of.stride);
    of.bias = given(trial, of.outputs);
    of.scratch = scratch(trial, trial->kernels->convolution_scratch(&of));
    const size_t inputs = image_size(of.shape) * of.columns,
                 outputs = inputs / of.shape.channels * of.outputs;
    const void *in = given(trial, inputs);
    void *out = result(trial, outputs);
    const void *bases[] = {NULL, out, given(trial, outputs)};
    trial->kernels->convolve(&of, in, bases[up_to(trial, 3) - 1], out);

    const size_t wanted = up_to(trial, 3);
    ConvolutionGradients gradients = {given(trial, outputs)};
    gradients.adds = toss(trial);
    if (wanted & 1)
        gradients.in = result(trial, inputs);
    if (wanted & 2) {
        gradients.weight = result(trial, of.outputs * of.stride);
        gradients.bias = result(trial, of.outputs);
    }
    of.scratch = scratch(trial, trial->kernels->convolution_scratch(&of));
    if (gradients.in && !gradients.adds)
        in = gradients.in;
    trial->kernels->convolve_back(&of, gradients.weight ? in : NULL, &gradients);
}

static void norm_job(Trial *trial) {
    GroupNorm norm = {.groups = up_to(trial, 4)};
    norm.shape.channels = norm.groups * up_to(trial, 4);
    norm.shape.height = up_to(trial, 7);
    norm.shape.width = 3 + up_to(trial, 6);
    norm.columns = 16 * up_to(trial, 3);
    const size_t size = image_size(norm.shape) * norm.columns,
                 run = norm.shape.channels * norm.columns;
    norm.in = drawn(trial, size, 4, 6).data; // Far from 0, where a careless variance would cancel.
    norm.modulation = toss(trial) ? given(trial, 2 * run) : NULL;
    norm.moments = result(trial, 2 * norm.groups * norm.columns);
    norm.scratch = scratch(trial, trial->kernels->norm_scratch(&norm));
    trial->kernels->measure(&norm);
    trial->kernels->normalise(&norm, result(trial, size));
    GroupNormGradients gradients = {given(trial, size)};
    gradients.in = up_to(trial, 4) > 1 ? result(trial, size) : NULL;
    gradients.modulation = norm.modulation ? result(trial, 2 * run) : NULL;
    gradients.adds = toss(trial);
    trial->kernels->normalise_back(&norm, &gradients);
}

static void resampling_job(Trial *trial) {
    Resampling job = {.factor = 0.75};
    job.shape.channels = up_to(trial, 3);
    job.shape.height = up_to(trial, 6);
    job.shape.width = up_to(trial, 6);
    job.columns = 16 * up_to(trial, 2);
    const size_t sizes[] = {image_size(job.shape) * job.columns,
                            image_size(image_halved(job.shape)) * job.columns};
    for (int up = 0; up < 2; up++) {
        job.in = given(trial, sizes[up]);
        job.out = result(trial, sizes[1 - up]);
        job.base = toss(trial) ? job.out : NULL;
        (up ? trial->kernels->spread : trial->kernels->pool)(&job);
    }
}

static void assert_alike(Tensor actual, Tensor expected) {
    double largest = 0, worst = 0;
    for (size_t n = 0; n < expected.columns; n++) {
        const double gap = fabs(tensor_get(actual, 0, n) - tensor_get(expected, 0, n));
        largest = fmax(largest, fabs(tensor_get(expected, 0, n)));
        worst = gap > worst || isnan(gap) ? gap : worst;
    }
    assert_close(worst / largest, 0, 0, actual.type == REAL_F32 ? 1e-5 : 1e-13);
}

static void check_job(void (*job)(Trial *)) {
    for (uint64_t seed = 1; seed <= 24; seed++) {
        Arena arena = {0};
        Trial expected = {&arena, &REFERENCE_IMAGE_KERNELS, REAL_F64, seed};
        job(&expected);
        for (Isa isa = ISA_PORTABLE; isa <= isa_widest(); isa++)
            for (RealType type = REAL_F32; type <= REAL_F64; type++) {
                Trial trial = {&arena, layer_kernels_for(isa, type == REAL_F32)->images, type,
                               seed};
                job(&trial);
                for (size_t i = 0; i < expected.count; i++)
                    assert_alike(trial.results[i], expected.results[i]);
            }
        arena_free(&arena);
    }
}

static void convolutions_match_plain_loops(void **state) {
    (void)state;
    check_job(convolution_job);
}

static void norms_match_plain_loops(void **state) {
    (void)state;
    check_job(norm_job);
}

static void resamplings_match_plain_loops(void **state) {
    (void)state;
    check_job(resampling_job);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(convolutions_match_plain_loops),
                                       TEST(norms_match_plain_loops),
                                       TEST(resamplings_match_plain_loops)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
