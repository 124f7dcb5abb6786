// What a batch of training points needs, a point to a lane: random numbers, sines and cosines.
#pragma once

#include "kernels/kernels.h"
#include "kernels/random/random.h"

enum { RANDOM_BATCH = 32 };

typedef struct {
    // What up to RANDOM_BATCH sequences of one seed, `step` apart, would draw next.
    void (*uniform_pairs)(const Random *randoms, size_t count, size_t step,
                          double pairs[2][RANDOM_BATCH]);
    // Rows 2k and 2k + 1 of `out` get the sine and cosine of k + 1 times each angle. An angle is at
    // most half a turn either way, and `count` fills whole vectors.
    void (*overtones)(const double *turns, size_t count, size_t overtones, double *out);
} DrawKernels;

const DrawKernels *draw_kernels_for(Isa isa);

// The sequences of the items from `first` on.
void random_starts(uint64_t seed, uint32_t stream, uint64_t first, size_t count, Random *randoms);
// The next number of each of `count` sequences of one seed, which lie `step` apart. They are those
// of `random_uniform`, and to rounding those of `random_normal`.
void random_uniforms(Random *randoms, size_t count, size_t step, double *out);
void random_normals(Random *randoms, size_t count, size_t step, double *out);
