// Random numbers as a function of (seed, stream, index), from Philox4x32-10.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t key[2], counter[4];
    double spare_normal;
    bool has_spare;
} Random;

// The sequence of one item, such as a particle. Streams keep different uses of a seed apart.
Random random_start(uint64_t seed, uint32_t stream, uint64_t index);
// In (0, 1).
double random_uniform(Random *random);
double random_normal(Random *random);
