// The generators against Random123 and the C library, on every instruction set.
#include "kernels/particles.h"
#include "kernels/random/random.h"
#include "tests/support/check.h"

#include <Random123/philox.h>

enum { ROWS = 8, WIDTH = 128 };

static const NoiseKey KEYS[] = {{0, 0, 1, 0, 0},
                                {0x001F345689ABCDEF, 0xE8D4A50FC0, 9, 1000000, 0xFFFFFFFF},
                                {7, 0xFFFFFF80, 3, 5, 12}};

static double expected_uniform(NoiseKey key, size_t row, size_t n) {
    const uint64_t particle = key.first + n;
    const philox4x32_ctr_t counter = {{(uint32_t)particle,
                                       (uint32_t)(particle >> 32) | key.stream << 8,
                                       key.block + (uint32_t)row / 4, key.draw}};
    const philox4x32_key_t seed = {{(uint32_t)key.seed, (uint32_t)(key.seed >> 32)}};
    return (philox4x32(counter, seed).v[row % 4] + 0.5) * 0x1p-32;
}

static void check_table(const ParticleKernels *kernels, NoiseKey key) {
    const bool single = kernels->real_size == sizeof(float);
    double reals[ROWS * WIDTH], uniforms[ROWS * WIDTH], normals[ROWS * WIDTH];
    kernels->uniforms(key, ROWS, WIDTH, reals);
    kernels->to_doubles(reals, ROWS * WIDTH, uniforms);
    kernels->normals(key, ROWS, WIDTH, reals);
    kernels->to_doubles(reals, ROWS * WIDTH, normals);
    for (size_t at = 0; at < ROWS * WIDTH; at++) {
        const size_t row = at / WIDTH, pair = at - row % 2 * WIDTH;
        assert_close(uniforms[at], expected_uniform(key, row, at % WIDTH), single ? 0x1p-23 : 0, 0);
        const double radius = sqrt(-2 * log(uniforms[pair])),
                     angle = 2 * M_PI * (uniforms[pair + WIDTH] - 0.5);
        assert_close(normals[at], radius * (row % 2 ? sin(angle) : cos(angle)), 0,
                     radius * (single ? 1e-6 : 2e-15));
    }
}

static void matches_random123_and_box_muller(void **state) {
    (void)state;
    for (Isa isa = 0; isa <= isa_widest(); isa++)
        for (size_t i = 0; i < 2 * COUNT_OF(KEYS); i++)
            check_table(particle_kernels_for(isa, i % 2), KEYS[i / 2]);
}

static void the_scalar_generator_matches_random123(void **state) {
    (void)state;
    for (const NoiseKey *key = KEYS; key < KEYS + COUNT_OF(KEYS); key++) {
        Random random = random_start(key->seed, key->stream, key->first);
        for (uint32_t draw = 0; draw < 100; draw++) {
            const philox4x32_ctr_t counter = {
                {(uint32_t)key->first, (uint32_t)(key->first >> 32), draw, key->stream}};
            const philox4x32_key_t seed = {{(uint32_t)key->seed, (uint32_t)(key->seed >> 32)}};
            const philox4x32_ctr_t bits = philox4x32(counter, seed);
            assert_close(random_uniform(&random),
                         bits.v[0] * 0x1p-32 + ((double)(bits.v[2] >> 12) + 0.5) * 0x1p-52, 0, 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(matches_random123_and_box_muller),
                                       TEST(the_scalar_generator_matches_random123)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
