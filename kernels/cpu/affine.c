// The law of a program's output on Gaussian coordinates. Running the program backwards gives the
// output's derivative in each register, and so in each noise, at a cost linear in the registers.
#include "kernels/cpu/variant.h"

enum { BLOCK = AFFINE_BLOCK / WIDEST_VECTOR };

// The derivatives in X stay in the processor's registers. Those in the others are in memory, and
// only while they are not zero.
typedef struct {
    Vector *x, (*others)[BLOCK];
    uint32_t stored;
} Adjoints;

#define EACH_VECTOR(v) UNROLLED for (size_t v = 0; (v) < vectors; (v)++)

INLINE bool take(Adjoints *adjoints, int reg, size_t vectors, Vector *taken) {
    if (reg == REGISTER_X) {
        EACH_VECTOR (v)
            taken[v] = adjoints->x[v], adjoints->x[v] = splat(0);
        return true;
    }
    if (!(adjoints->stored >> reg & 1))
        return false;
    adjoints->stored &= ~(1U << reg);
    EACH_VECTOR (v)
        taken[v] = adjoints->others[reg][v];
    return true;
}

INLINE void add(Adjoints *adjoints, int reg, size_t vectors, double weight, const Vector *values) {
    if (reg == REGISTER_X) {
        EACH_VECTOR (v)
            adjoints->x[v] += weight * values[v];
    } else if (adjoints->stored >> reg & 1) {
        EACH_VECTOR (v)
            adjoints->others[reg][v] += weight * values[v];
    } else {
        EACH_VECTOR (v)
            adjoints->others[reg][v] = weight * values[v];
        adjoints->stored |= 1U << reg;
    }
}

// The answer is gain x + a constant. The denoiser is (x + sigma^2 score) / alpha, written so that
// the exact one never divides by alpha. `shift` is NULL where it would stay zero.
INLINE void undo_answer(const Stage *stage, const AffineAxes *axes, size_t index, size_t first,
                        size_t vectors, Vector *taken, double *shift) {
    const double alpha = stage->level.alpha, noise = stage->level.sigma * stage->level.sigma;
    const double slope = axes->slope[index], bias = axes->bias[index];
    const bool denoiser = stage->ask == ASK_DENOISER;
    const double by_variance = denoiser ? alpha : 0, by_mean = slope * (denoiser ? noise : alpha);
    const double fixed = !denoiser ? -slope : slope == 1 ? 0 : (1 - slope) * noise / alpha;
    const double by_direction = denoiser && bias != 0 ? bias * noise / alpha : bias;
    EACH_VECTOR (v) {
        const size_t n = first + v * LANES;
        const Vector variance = load(axes->variance + n),
                     inverse = 1 / (alpha * alpha * variance + noise);
        if (shift)
            store(shift + n,
                  load(shift + n) + taken[v] * (inverse * by_mean * load(axes->mean + n) +
                                                by_direction * load(axes->direction + n)));
        taken[v] *= inverse * (by_variance * variance + fixed);
    }
}

// The usual stage, x = a x + b answer(x) + c Z, gives its three weights. It never leaves registers.
INLINE bool is_one_stage(const Stage *stage, double weights[REGISTER_SCRATCH]) {
    const Update *update = stage->updates;
    bool plain = stage->update_count == 1 && update->target == REGISTER_X &&
                 stage->input == REGISTER_X && stage->ask != ASK_NOTHING;
    for (int i = 0; plain && i < update->count; i++) {
        plain = update->summands[i].source < REGISTER_SCRATCH;
        weights[plain ? update->summands[i].source : 0] = update->summands[i].weight;
    }
    return plain;
}

INLINE void run_block(const Program *program, const AffineAxes *axes, size_t first, size_t vectors,
                      double *shift) {
    Vector x[BLOCK], others[MOST_REGISTERS][BLOCK], taken[BLOCK], spread[BLOCK];
    Adjoints adjoints = {x, others};
    EACH_VECTOR (v) {
        x[v] = splat(1), spread[v] = splat(0);
        store(axes->shift + first + v * LANES, splat(0));
    }
    uint32_t random = 1;
    for (size_t index = program->count; index-- > 0;) {
        const Stage *stage = &program->stages[index];
        double weights[REGISTER_SCRATCH] = {0};
        if (!adjoints.stored && axes->jitter == 0 && is_one_stage(stage, weights)) {
            const double noise = weights[REGISTER_NOISE] * weights[REGISTER_NOISE];
            EACH_VECTOR (v)
                spread[v] += noise * (x[v] * x[v]), taken[v] = weights[REGISTER_ANSWER] * x[v];
            undo_answer(stage, axes, index, first, vectors, taken, shift);
            EACH_VECTOR (v)
                x[v] = weights[REGISTER_X] * x[v] + taken[v];
            continue;
        }
        for (int u = stage->update_count; u-- > 0;) {
            const Update *update = &stage->updates[u];
            if (!take(&adjoints, update->target, vectors, taken))
                continue;
            for (int i = 0; i < update->count; i++) {
                double weight = update->summands[i].weight;
                if (axes->jitter != 0) {
                    random = random * 1664525U + 1013904223U;
                    weight *= 1 + axes->jitter * ((double)random * 0x1p-31 - 1);
                }
                add(&adjoints, update->summands[i].source, vectors, weight, taken);
            }
        }
        if (stage->draws && take(&adjoints, REGISTER_NOISE, vectors, taken)) {
            EACH_VECTOR (v)
                spread[v] += taken[v] * taken[v];
        }
        if (stage->ask != ASK_NOTHING && take(&adjoints, REGISTER_ANSWER, vectors, taken)) {
            undo_answer(stage, axes, index, first, vectors, taken, shift);
            add(&adjoints, stage->input, vectors, 1, taken);
        }
    }
    EACH_VECTOR (v) {
        store(axes->start + first + v * LANES, x[v]);
        store(axes->spread + first + v * LANES, spread[v]);
    }
}

void VARIANT(affine)(const Program *program, const AffineAxes *axes) {
    bool shifts = false;
    for (size_t n = 0; n < axes->count; n++)
        shifts |= axes->mean[n] != 0;
    for (size_t index = 0; index < program->count; index++)
        shifts |= axes->bias[index] != 0;
    size_t first = 0;
    for (; first + (size_t)BLOCK * LANES <= axes->count; first += (size_t)BLOCK * LANES)
        if (shifts)
            run_block(program, axes, first, BLOCK, axes->shift);
        else
            run_block(program, axes, first, BLOCK, NULL);
    for (; first < axes->count; first += LANES)
        run_block(program, axes, first, 1, axes->shift);
}
