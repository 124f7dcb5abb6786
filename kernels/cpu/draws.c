// Random numbers for many streams at once, and the sines and cosines of multiples of an angle.
#include "kernels/random/draws.h"

#include "kernels/cpu/particles/words.h"

// 52 bits of two words, as a number in (0, 1).
INLINE Vector uniform_of(Words high, Words low) {
    const Words bits = (high & LOW_HALF) << 20 | (low & LOW_HALF) >> 12;
    return (Vector)(bits | (Words)splat(1)) - (1 - 0x1p-53);
}

static void uniform_pairs(const Random *randoms, size_t count, size_t step,
                          double pairs[2][RANDOM_BATCH]) {
    const uint64_t seed = (uint64_t)randoms->key[1] << 32 | randoms->key[0];
    for (size_t first = 0; first < RANDOM_BATCH; first += GROUP_WIDTH) {
        Words words[4][GROUP];
        FOR_GROUP(v) {
            Words low = {0}, high = {0};
            UNROLLED
            for (size_t lane = 0; lane < LANES; lane++) {
                const size_t n = first + v * LANES + lane;
                const uint32_t *counter = randoms[n < count ? n * step : 0].counter;
                low[lane] = (uint64_t)counter[1] << 32 | counter[0];
                high[lane] = (uint64_t)counter[3] << 32 | counter[2];
            }
            words[0][v] = low, words[1][v] = low >> 32;
            words[2][v] = high, words[3][v] = high >> 32;
        }
        philox_rounds(seed, words);
        FOR_GROUP(v) {
            store(pairs[0] + first + v * LANES, uniform_of(words[0][v], words[2][v]));
            store(pairs[1] + first + v * LANES, uniform_of(words[1][v], words[3][v]));
        }
    }
}

static void fill_overtones(const double *turns, size_t count, size_t overtones, double *out) {
    for (size_t n = 0; n < count; n += LANES) {
        Vector sine, versine;
        turn_sin_versine(load(turns + n), &sine, &versine);
        const Vector cosine = 1 - versine;
        Vector s = sine, c = cosine;
        for (size_t k = 0; k < overtones; k++) {
            store(out + 2 * k * count + n, s);
            store(out + (2 * k + 1) * count + n, c);
            const Vector next = s * cosine + c * sine;
            c = c * cosine - s * sine;
            s = next;
        }
    }
}

const DrawKernels VARIANT(draws) = {uniform_pairs, fill_overtones};
