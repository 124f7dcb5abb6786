// Every instruction set of this processor against plain double-precision loops.
#include "kernels/kernels.h"
#include "tests/support/check.h"

enum { POINTS = 24 };

#define EACH_ISA(kernels)                                                                          \
    for (Isa isa = 0; isa <= isa_widest() && ((kernels) = kernels_for(isa)); isa++)

static void fill(uint64_t *seed, double *values, size_t count, double low, double high) {
    for (size_t i = 0; i < count; i++)
        values[i] = uniform_between(seed, low, high);
}

static void elementary_functions_match_libm(void **state) {
    (void)state;
    enum { COUNT = 4096 };
    static double x[COUNT], y[COUNT], back[COUNT];
    uint64_t seed = 1;
    const Kernels *kernels = NULL;
    fill(&seed, x, COUNT, -700, 700);
    fill(&seed, x, COUNT / 2, -1, 1);
    EACH_ISA (kernels) {
        kernels->exp(x, y, COUNT);
        kernels->log(y, back, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            assert_close(y[i], exp(x[i]), 5e-16, 0);
            assert_close(back[i], log(y[i]), 7e-16, 0);
        }
        double edges[8] = {-1e300, -INFINITY, NAN, 0}, sums[2], versines = 0, sines = 0;
        kernels->exp(edges, edges, 8);
        assert_true(edges[0] == 0 && edges[1] == 0 && isnan(edges[2]) && edges[3] == 1);
        kernels->log(edges, edges, 8);
        assert_true(edges[0] == LOG_ZERO && isnan(edges[2]) && edges[3] == 0);
        kernels->harmonic(y, x, COUNT / 2, 37, sums);
        for (size_t i = 0; i < COUNT / 2; i++)
            versines += y[i] * (1 - cos(37 * x[i])), sines += y[i] * sin(37 * x[i]);
        assert_close(sums[0], versines, 1e-13, 0);
        assert_close(sums[1], sines, 0, 1e-11);
    }
}

static void mixture_matches_a_plain_sum(void **state) {
    (void)state;
    enum { COUNT = 5, MOST = 3 };
    uint64_t seed = 2;
    double x[MOST * POINTS], score[MOST * POINTS], log_density[POINTS], work[512];
    double log_scale[COUNT], centre[COUNT * MOST], precision[COUNT * MOST], gain[COUNT * MOST];
    const Kernels *kernels = NULL;
    fill(&seed, x, COUNT_OF(x), -3, 3);
    fill(&seed, log_scale, COUNT, -3, 0);
    fill(&seed, centre, COUNT_OF(centre), -2, 2);
    fill(&seed, precision, COUNT_OF(precision), 0.5, 4);
    for (size_t i = 0; i < COUNT_OF(gain); i++)
        gain[i] = -precision[i];
    for (size_t dim = 1; dim <= MOST; dim++)
        EACH_ISA (kernels) {
            kernels->mixture(&(MixtureLevel){dim, COUNT, dim, log_scale, centre, precision, gain},
                             &(Query){POINTS - 3, POINTS, x, score, NULL, log_density, work});
            for (size_t n = 0; n < POINTS - 3; n++) {
                double density = 0, last = 0;
                for (size_t k = 0; k < COUNT; k++) {
                    double term = exp(log_scale[k]), pull = 0;
                    for (size_t j = 0; j < dim; j++) {
                        const double offset = centre[k * dim + j] - x[j * POINTS + n];
                        pull = precision[k * dim + j] * offset;
                        term *= exp(-pull * offset / 2);
                    }
                    density += term, last += term * pull;
                }
                assert_close(log_density[n], log(density), 1e-14, 1e-14);
                assert_close(score[(dim - 1) * POINTS + n], last / density, 1e-13, 1e-14);
            }
        }
}

typedef struct {
    double weight[TILE_NODES], log_weight[TILE_NODES], mean[2][TILE_NODES];
} Gaussians;

static Gaussians some_gaussians(void) {
    Gaussians g;
    uint64_t seed = 3;
    fill(&seed, g.log_weight, TILE_NODES, -20, 0);
    fill(&seed, g.mean[0], TILE_NODES, -3, 3);
    fill(&seed, g.mean[1], TILE_NODES, -3, 3);
    for (size_t i = 0; i < TILE_NODES; i++)
        g.weight[i] = exp(g.log_weight[i]);
    return g;
}

// log of the sum of weight exp(-distance^2 / (2 width^2)), in long double for the far tail.
static double log_sum_at(const Gaussians *g, size_t count, size_t dim, double width, double x,
                         double y) {
    long double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const long double dx = x - g->mean[0][i], dy = dim == 2 ? y - g->mean[1][i] : 0;
        sum += g->weight[i] * expl(-(dx * dx + dy * dy) / (2 * width * width));
    }
    return (double)logl(sum);
}

static void spreading_matches_a_plain_sum(void **state) {
    (void)state;
    enum { HALF = 60, COLUMNS = 56, ROWS = 37, COUNT = 43 };
    static double bell[2 * HALF + 1], out[COLUMNS * (ROWS + 4)], work[TILE_NODES * 104];
    const Gaussians g = some_gaussians();
    const double spacing = 0.25, width = 0.3, sharpness = spacing * spacing / (width * width);
    const Kernels *kernels = NULL;
    for (int j = -HALF; j <= HALF; j++)
        bell[HALF + j] = exp(-sharpness * j * j / 2);
    for (size_t dim = 1; dim <= 2; dim++)
        EACH_ISA (kernels) {
            const long rows = dim == 2 ? ROWS : 1, from = dim == 2 ? 3 : 0;
            kernels->spread(&(Patch){dim,
                                     COUNT,
                                     g.weight,
                                     {g.mean[0], g.mean[1]},
                                     {0.1, -0.2},
                                     spacing,
                                     sharpness,
                                     bell + HALF,
                                     {-27, -18},
                                     {COLUMNS, rows},
                                     from,
                                     rows},
                            out, work);
            for (long row = from; row < rows; row++)
                for (long j = 0; j < COLUMNS; j++)
                    assert_close(log(out[row * COLUMNS + j]),
                                 log_sum_at(&g, COUNT, dim, width, 0.1 + (double)(j - 27) * spacing,
                                            -0.2 + (double)(row - 18) * spacing),
                                 0, 2e-12);
        }
}

static void blur_is_exact_in_the_far_tail(void **state) {
    (void)state;
    const Gaussians g = some_gaussians();
    const BlurTile tile = {0, {g.mean[0][0], g.mean[1][0]}, {-3, -3}, {3, 3}};
    Gaussians anchored = g;
    anchored.weight[0] = 1, anchored.log_weight[0] = 0;
    double x[2 * POINTS], log_density[POINTS], work[1];
    uint64_t seed = 4;
    const Kernels *kernels = NULL;
    fill(&seed, x, COUNT_OF(x), -15, 15);
    for (size_t dim = 1; dim <= 2; dim++)
        EACH_ISA (kernels) {
            kernels->blur(
                &(Blur){dim, 1, &tile, anchored.log_weight, {g.mean[0], g.mean[1]}, 0.2, 40},
                &(Query){POINTS, POINTS, x, .log_density = log_density, .work = work});
            for (size_t n = 0; n < POINTS; n++)
                assert_close(log_density[n] + (double)dim * log(0.2 * sqrt(2 * M_PI)),
                             log_sum_at(&anchored, TILE_NODES, dim, 0.2, x[n], x[POINTS + n]),
                             1e-14, 1e-13);
        }
}

// The widest mesh spans too many orders of magnitude to be summed as rows times columns.
static void blur_is_exact_on_a_mesh(void **state) {
    (void)state;
    enum { MOST = 256 };
    static const struct {
        size_t side;
        double left, length;
    } meshes[] = {{16, -2, 3}, {8, 1, 1}, {16, 3, 2.5}, {8, -40, 0.1}, {16, -15, 30}};
    Gaussians g = some_gaussians();
    g.weight[0] = 1, g.log_weight[0] = 0;
    g.weight[9] = 0, g.log_weight[9] = LOG_ZERO;
    const BlurTile tile = {0, {g.mean[0][0], g.mean[1][0]}, {-3, -3}, {3, 3}};
    const Blur blur = {2, 1, &tile, g.log_weight, {g.mean[0], g.mean[1]}, 0.4, 40};
    double x[2 * MOST], log_density[MOST], work[1];
    const Kernels *kernels = NULL;
    for (size_t m = 0; m < COUNT_OF(meshes); m++) {
        const size_t side = meshes[m].side, count = side * side;
        const double step = meshes[m].length / (double)side;
        for (size_t row = 0; row < side; row++)
            for (size_t column = 0; column < side; column++) {
                x[row * side + column] = meshes[m].left + step * (double)column;
                x[MOST + row * side + column] = meshes[m].left / 2 + step * sqrt(8 * (double)row);
            }
        EACH_ISA (kernels) {
            kernels->blur(&blur,
                          &(Query){count, MOST, x, .log_density = log_density, .work = work});
            for (size_t n = 0; n < count; n++)
                assert_close(log_density[n] + 2 * log(0.4 * sqrt(2 * M_PI)),
                             log_sum_at(&g, TILE_NODES, 2, 0.4, x[n], x[MOST + n]), 1e-14, 1e-13);
        }
    }
}

static void affine_matches_a_forward_recursion(void **state) {
    (void)state;
    enum { STEPS = 9, AXES = 77, ROOM = 80 };
    double mean[ROOM] = {0}, variance[ROOM], ones[ROOM], out[3][ROOM], slope[STEPS], bias[STEPS];
    Summand terms[STEPS][3];
    Update updates[STEPS];
    Stage stages[STEPS];
    uint64_t seed = 5;
    const Kernels *kernels = NULL;
    fill(&seed, mean, AXES, -1, 1);
    fill(&seed, variance, ROOM, 0, 2);
    fill(&seed, ones, ROOM, 1, 1);
    fill(&seed, slope, STEPS, 0.9, 1.1);
    fill(&seed, bias, STEPS, -0.1, 0.1);
    for (int k = 0; k < STEPS; k++) {
        for (int r = 0; r < 3; r++)
            terms[k][r] = (Summand){r, uniform_between(&seed, 0.2, 1)};
        updates[k] = (Update){REGISTER_X, 3, terms[k]};
        stages[k] = (Stage){{0, 0.8, 1 + k}, k % 2 ? ASK_DENOISER : ASK_SCORE, REGISTER_X, true, 1,
                            &updates[k]};
    }
    EACH_ISA (kernels) {
        kernels->affine(
            &(Program){stages, STEPS, REGISTER_SCRATCH},
            &(AffineAxes){AXES, mean, variance, ones, slope, bias, 0, out[0], out[1], out[2]});
        for (size_t i = 0; i < AXES; i++) {
            double start = 1, shift = 0, spread = 0;
            for (int k = 0; k < STEPS; k++) {
                const double noise = (1 + k) * (1 + k),
                             rate = slope[k] / (0.64 * variance[i] + noise);
                double gain = -rate, constant = rate * 0.8 * mean[i] + bias[k];
                if (k % 2)
                    gain = (1 + noise * gain) / 0.8, constant *= noise / 0.8;
                const double factor = terms[k][0].weight + terms[k][1].weight * gain;
                start *= factor;
                shift = factor * shift + terms[k][1].weight * constant;
                spread = factor * factor * spread + terms[k][2].weight * terms[k][2].weight;
            }
            assert_close(out[0][i], start, 1e-10, 1e-16);
            assert_close(out[1][i], shift, 1e-11, 1e-13);
            assert_close(out[2][i], spread, 1e-11, 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(elementary_functions_match_libm), TEST(mixture_matches_a_plain_sum),
        TEST(spreading_matches_a_plain_sum),   TEST(blur_is_exact_in_the_far_tail),
        TEST(blur_is_exact_on_a_mesh),         TEST(affine_matches_a_forward_recursion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
