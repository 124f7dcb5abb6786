#include "kernels/random/draws.h"
#include "tests/support/check.h"

#include <math.h>

enum { COUNT = 75 };

static const uint64_t SEED = 0x123456789ABCDEF, FIRST = 0x1FFFFFFF0;

// Some sequences hold a spare normal and some do not, and those between the steps must not move.
static void batches_follow_single_draws(void **state) {
    (void)state;
    for (size_t step = 1; step <= 2; step++) {
        Random together[2 * COUNT], apart[2 * COUNT];
        double numbers[COUNT];
        random_starts(SEED, 5, FIRST, COUNT_OF(together), together);
        for (size_t n = 0; n < COUNT_OF(apart); n++) {
            apart[n] = random_start(SEED, 5, FIRST + n);
            if (n % 3 == 0)
                assert_true(random_normal(&together[n]) == random_normal(&apart[n]));
        }
        for (int round = 0; round < 5; round++) {
            random_normals(together, COUNT, step, numbers);
            for (size_t n = 0; n < COUNT; n++)
                assert_close(numbers[n], random_normal(&apart[n * step]), 0, 1e-14);
            random_uniforms(together, COUNT, step, numbers);
            for (size_t n = 0; n < COUNT; n++)
                assert_true(numbers[n] == random_uniform(&apart[n * step]));
        }
        for (size_t n = 0; n < COUNT_OF(apart); n++)
            assert_true(random_uniform(&together[n]) == random_uniform(&apart[n]));
    }
}

static void every_instruction_set_agrees_with_scalars(void **state) {
    (void)state;
    enum { OVERTONES = 8 };
    for (Isa isa = ISA_PORTABLE; isa <= isa_widest(); isa++) {
        Random randoms[RANDOM_BATCH];
        double pairs[2][RANDOM_BATCH], turns[RANDOM_BATCH], waves[2 * OVERTONES * RANDOM_BATCH];
        random_starts(SEED, 0, FIRST, RANDOM_BATCH, randoms);
        draw_kernels_for(isa)->uniform_pairs(randoms, RANDOM_BATCH, 1, pairs);
        for (size_t n = 0; n < RANDOM_BATCH; n++) {
            assert_true(pairs[0][n] == random_uniform(&randoms[n]));
            turns[n] = (double)n / (RANDOM_BATCH - 1) - 0.5;
        }
        draw_kernels_for(isa)->overtones(turns, RANDOM_BATCH, OVERTONES, waves);
        for (size_t k = 0; k < OVERTONES; k++)
            for (size_t n = 0; n < RANDOM_BATCH; n++) {
                const double angle = 2 * M_PI * (double)(k + 1) * turns[n];
                assert_close(waves[2 * k * RANDOM_BATCH + n], sin(angle), 0, 2e-14);
                assert_close(waves[(2 * k + 1) * RANDOM_BATCH + n], cos(angle), 0, 2e-14);
            }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(batches_follow_single_draws),
                                       cmocka_unit_test(every_instruction_set_agrees_with_scalars)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
