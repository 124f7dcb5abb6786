// A Gaussian density times 1 + sum of a_k cos(omega_k x), with omega_k = 2^k omega and a_k falling
// as 2^(-k s). Like Weierstrass's function, it is equally rough everywhere.
#include "models/targets/kinds.h"

#include <math.h>

enum { MOST_OCTAVES = 30 };

static const Key ROUGH_KEYS[] = {
    {"smoothness", KEY_NUMBER, "s: the density is in the Besov space B(s, q, infinity) for every q",
     .required = true, KEY_RANGE(0.05, 8)},
    {"std", KEY_NUMBER, "of the Gaussian envelope", "1", KEY_RANGE(1e-50, 1e50)},
    {"amplitude", KEY_NUMBER, "the sum of the waves' heights", "0.9", KEY_RANGE(0, 0.99)},
    {"frequency", KEY_NUMBER, "of the longest wave, in radians for each std", "2",
     KEY_RANGE(0.01, 1000)},
    {"octaves", KEY_INTEGER, "how many waves, each of twice the last one's frequency", "24",
     KEY_RANGE(1, MOST_OCTAVES)},
    {0}};

typedef struct {
    Law law;
    size_t octaves;
    double variance, omega, amplitude, heights[MOST_OCTAVES];
    double mass; // Before it is normalised.
} Rough;

typedef struct {
    double cos, sin;
} Phase;

static Phase doubled(Phase a) {
    return (Phase){(a.cos - a.sin) * (a.cos + a.sin), 2 * a.cos * a.sin};
}

// Given x, X_0 is N(gain x, spread) under the envelope alone, so a wave's mean is
// exp(-omega^2 spread / 2) cos(omega gain x). Gives the number of waves that are left.
static size_t damp(const Rough *law, double spread, double *heights) {
    double omega = law->omega;
    for (size_t k = 0; k < law->octaves; k++, omega *= 2) {
        if (omega * omega * spread > 100)
            return k;
        heights[k] = law->heights[k] * exp(-omega * omega * spread / 2);
    }
    return law->octaves;
}

static void evaluate(const Law *base, Level level, Ask ask, const Query *query) {
    const Rough *law = (const Rough *)base;
    const double total = noised_variance(level, law->variance),
                 gain = level.alpha * law->variance / total,
                 spread = law->variance * level.sigma * level.sigma / total,
                 log_norm = -log(sqrt(2 * M_PI * total) * law->mass);
    double heights[MOST_OCTAVES];
    const size_t waves = damp(law, spread, heights);
    for (size_t n = 0; n < query->count; n++) {
        const double x = query->x[n];
        double omega = law->omega, sum = 1, slope = 0, bend = 0;
        Phase phase = {cos(omega * gain * x), sin(omega * gain * x)};
        for (size_t k = 0; k < waves; k++, omega *= 2, phase = doubled(phase)) {
            sum += heights[k] * phase.cos;
            slope -= heights[k] * omega * phase.sin;
            bend -= heights[k] * omega * omega * phase.cos;
        }
        slope /= sum;
        const double linear = ask == ASK_DENOISER ? gain : -1 / total,
                     by_slope = ask == ASK_DENOISER ? spread : gain;
        if (query->log_density)
            query->log_density[n] = fmax(log_norm - x * x / (2 * total) + log(sum), LOG_ZERO);
        if (query->answer)
            query->answer[n] = linear * x + by_slope * slope;
        if (query->jacobian)
            query->jacobian[n] = linear + by_slope * gain * (bend / sum - slope * slope);
    }
}

// By rejection. The waves are added only until the rest cannot change the outcome.
static void draw(const Law *base, Random *random, double *point) {
    const Rough *law = (const Rough *)base;
    for (double margin = -1; margin < 0;) {
        *point = sqrt(law->variance) * random_normal(random);
        margin = 1 - (1 + law->amplitude) * random_uniform(random);
        Phase phase = {cos(law->omega * *point), sin(law->omega * *point)};
        double rest = law->amplitude;
        for (size_t k = 0; k < law->octaves && fabs(margin) < rest; k++, phase = doubled(phase)) {
            margin += law->heights[k] * phase.cos;
            rest -= law->heights[k];
        }
    }
}

static void moments(const Law *base, double *mean, double *variance) {
    const Rough *law = (const Rough *)base;
    double heights[MOST_OCTAVES], lost = 0;
    for (size_t k = damp(law, law->variance, heights); k-- > 0;)
        lost += heights[k] * ldexp(law->omega * law->omega * law->variance, 2 * (int)k);
    *mean = 0;
    *variance = law->variance * (1 - lost / law->mass);
}

static Box bounds(const Law *law, Level level, double reach) {
    const double half = reach * sqrt(noised_variance(level, ((const Rough *)law)->variance));
    return (Box){{-half}, {half}};
}

static double scale_in(const Law *base, Level level, Box box, double reach) {
    const Rough *law = (const Rough *)base;
    const double half = bounds(base, level, reach).high[0],
                 shortest = level.alpha / ldexp(law->omega, (int)law->octaves - 1);
    return box.high[0] < -half || half < box.low[0]
               ? INFINITY
               : fmin(sqrt(noised_variance(level, law->variance)), fmax(level.sigma, shortest));
}

static const LawType ROUGH = {evaluate,      draw,   moments, law_unbounded,
                              law_unbounded, bounds, scale_in};

static bool read_rough(Arena *arena, const Value *section, Target *target, Error *error) {
    const double std = value_get_number(section, "std"),
                 ratio = exp2(-value_get_number(section, "smoothness"));
    Rough law = {{.type = &ROUGH, .dim = 1, .cost = 80, .has_density = true},
                 (size_t)value_get_number(section, "octaves"),
                 std * std,
                 value_get_number(section, "frequency") / std,
                 value_get_number(section, "amplitude"),
                 .mass = 1};
    const double first = law.amplitude * (1 - ratio) / (1 - pow(ratio, (double)law.octaves));
    for (size_t k = 0; k < law.octaves; k++)
        law.heights[k] = first * pow(ratio, (double)k);
    double means[MOST_OCTAVES];
    for (size_t k = damp(&law, law.variance, means); k-- > 0;)
        law.mass += means[k];
    return target_set_law(arena, arena_copy(arena, &law, 1, sizeof law), target, error);
}

const TargetKind ROUGH_TARGET = {
    {"rough", "a density on the line that has a chosen smoothness everywhere", ROUGH_KEYS},
    read_rough};
