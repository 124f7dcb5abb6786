#include "kernels/random/random.h"

#include "kernels/random/philox.h"

#include <math.h>
#include <string.h>

Random random_start(uint64_t seed, uint32_t stream, uint64_t index) {
    return (Random){.key = {(uint32_t)seed, (uint32_t)(seed >> 32)},
                    .counter = {(uint32_t)index, (uint32_t)(index >> 32), 0, stream}};
}

static void uniform_pair(Random *random, double pair[2]) {
    uint32_t bits[4];
    memcpy(bits, random->counter, sizeof bits);
    philox_mix(bits, random->key[0], random->key[1]);
    random->counter[2]++;
    for (int i = 0; i < 2; i++)
        pair[i] = ((double)((uint64_t)bits[i] << 20 | bits[i + 2] >> 12) + 0.5) * 0x1p-52;
}

double random_uniform(Random *random) {
    double pair[2];
    uniform_pair(random, pair);
    return pair[0];
}

// Box-Muller.
double random_normal(Random *random) {
    random->has_spare = !random->has_spare;
    if (!random->has_spare)
        return random->spare_normal;
    double pair[2];
    uniform_pair(random, pair);
    const double radius = sqrt(-2 * log(pair[0])), angle = 2 * M_PI * pair[1];
    random->spare_normal = radius * sin(angle);
    return radius * cos(angle);
}
