#include "models/sampler/scheme.h"

enum { X = REGISTER_X, ANSWER = REGISTER_ANSWER };

// x = a x + b answer + c Z, the answer being taken at (x, t).
static void add_one_stage(PlanBuilder *builder, const Step *step, Ask ask, double a, double b,
                          double c) {
    plan_stage(builder, step->t->level, ask, X);
    PLAN_SET(builder, X, {X, a}, {ANSWER, b}, {REGISTER_NOISE, c});
}

// H, the step in log(alpha / sigma). Infinite from alpha = 0 or to sigma = 0.
static double snr_step(const ProcessPoint *t, const ProcessPoint *s) {
    return s->log_alpha - t->log_alpha + log(t->level.sigma / s->level.sigma);
}

static double score_share(const Step *step) {
    return (1 + step->eta * step->eta) / 2;
}

static double signal_ratio(const Step *step) {
    return exp(step->s->log_alpha - step->t->log_alpha);
}

// The variance that the forward process adds from s to t.
static double added_variance(const Step *step) {
    return step->t->level.sigma * step->t->level.sigma * -expm1(-2 * snr_step(step->t, step->s));
}

// dx/dt = by_x x + by_answer answer.
typedef struct {
    Ask ask;
    double by_x, by_answer;
} Velocity;

// f x - g^2 score / 2. Near alpha = 0 both terms blow up, and the denoiser's form does not.
static Velocity flow_velocity(const ProcessPoint *point) {
    const double noise_rate = point->variance_slope / (2 * point->level.sigma * point->level.sigma);
    if (point->level.alpha < 1e-3 && noise_rate > 1e-3 / point->level.t)
        return (Velocity){ASK_DENOISER, noise_rate,
                          point->alpha_slope - point->level.alpha * noise_rate};
    return (Velocity){ASK_SCORE, point->f, -point->g2 / 2};
}

// A Runge-Kutta method in which each stage starts from the one before, at `nodes[i]` of the step.
static void add_runge_kutta(const Step *step, PlanBuilder *builder, const double *nodes,
                            const double *weights, int count) {
    enum { PROBE = REGISTER_SCRATCH, SUM };
    for (int i = 0; i < count; i++) {
        const ProcessPoint point =
            nodes[i] == 0   ? *step->t
            : nodes[i] == 1 ? *step->s
                            : process_at(step->process, step->t->level.t - nodes[i] * step->h);
        const Velocity v = flow_velocity(&point);
        const int input = i ? PROBE : X;
        const double share = -step->h * weights[i];
        plan_stage(builder, point.level, v.ask, input);
        PLAN_SET(builder, i + 1 < count ? SUM : X, {i ? SUM : X, 1}, {input, share * v.by_x},
                 {ANSWER, share * v.by_answer});
        if (i + 1 == count)
            break;
        const double reach = -step->h * nodes[i + 1];
        PLAN_SET(builder, PROBE, {X, 1}, {input, reach * v.by_x}, {ANSWER, reach * v.by_answer});
    }
}

static void add_euler(const Scheme *scheme, const Step *step, PlanBuilder *builder) {
    (void)scheme;
    const double h = step->h, g2 = step->t->g2;
    if (step->eta == 0)
        add_runge_kutta(step, builder, (const double[]){0}, (const double[]){1}, 1);
    else
        add_one_stage(builder, step, ASK_SCORE, 1 - h * step->t->f, h * score_share(step) * g2,
                      step->eta * sqrt(h * g2));
}

static void add_heun(const Scheme *scheme, const Step *step, PlanBuilder *builder) {
    (void)scheme;
    add_runge_kutta(step, builder, (const double[]){0, 1}, (const double[]){0.5, 0.5}, 2);
}

static void add_rk4(const Scheme *scheme, const Step *step, PlanBuilder *builder) {
    (void)scheme;
    add_runge_kutta(step, builder, (const double[]){0, 0.5, 0.5, 1},
                    (const double[]){1. / 6, 1. / 3, 1. / 3, 1. / 6}, 4);
}

static void add_ei_score(const Scheme *scheme, const Step *step, PlanBuilder *builder) {
    (void)scheme;
    const double a = signal_ratio(step);
    add_one_stage(builder, step, ASK_SCORE, a,
                  score_share(step) * process_score_weight(step->process, step->t, step->s),
                  step->eta * a * sqrt(added_variance(step)));
}

typedef struct {
    double by_x, by_denoiser, by_noise;
} FrozenDenoiser;

// With k = exp(-eta^2 H),
// x = alpha_s D + (sigma_s / sigma_t) k (x - alpha_t D) + sigma_s sqrt(1 - k^2) Z.
static FrozenDenoiser frozen_denoiser(const Step *step) {
    const Level t = step->t->level, s = step->s->level;
    const double H = snr_step(step->t, step->s),
                 log_k = step->eta == 0 ? 0 : -step->eta * step->eta * H;
    return (FrozenDenoiser){s.sigma / t.sigma * exp(log_k), -s.alpha * expm1(log_k - H),
                            s.sigma * sqrt(-expm1(2 * log_k))};
}

static void add_ei_denoiser(const Scheme *scheme, const Step *step, PlanBuilder *builder) {
    (void)scheme;
    const FrozenDenoiser w = frozen_denoiser(step);
    add_one_stage(builder, step, ASK_DENOISER, w.by_x, w.by_denoiser, w.by_noise);
}

static void add_ddpm(const Scheme *scheme, const Step *step, PlanBuilder *builder) {
    (void)scheme;
    const double a = signal_ratio(step), v = added_variance(step);
    add_one_stage(builder, step, ASK_SCORE, a, a * v, sqrt(v));
}

// The first step, and one of infinite length, are first-order.
static void add_dpmpp_2m(const Scheme *scheme, const Step *step, PlanBuilder *builder) {
    (void)scheme;
    enum { PREVIOUS = REGISTER_SCRATCH };
    const FrozenDenoiser w = frozen_denoiser(step);
    const double H = snr_step(step->t, step->s),
                 lean = step->index && isfinite(H) ? H / (2 * snr_step(step->t - 1, step->t)) : 0;
    plan_stage(builder, step->t->level, ASK_DENOISER, X);
    PLAN_SET(builder, X, {X, w.by_x}, {ANSWER, w.by_denoiser * (1 + lean)},
             {PREVIOUS, -w.by_denoiser * lean}, {REGISTER_NOISE, w.by_noise});
    PLAN_SET(builder, PREVIOUS, {ANSWER, 1});
}

static const Scheme EULER = {{"euler", "Euler-Maruyama; Euler's method at eta = 0"}, add_euler, -1};
static const Scheme EI_SCORE = {
    {"ei-score", "exponential integrator with the score frozen, as in the theory papers"},
    add_ei_score,
    -1};
const Scheme EI_DENOISER = {
    {"ei-denoiser", "the denoiser frozen: DDIM at eta = 0, DDPM's posterior at eta = 1"},
    add_ei_denoiser,
    -1};
static const Scheme DDIM = {
    {"ddim", "ei-denoiser on the probability flow; eta = 0"}, add_ei_denoiser, 0};
static const Scheme DDPM = {
    {"ddpm", "DDPM with the forward step's variance; eta = 1"}, add_ddpm, 1};
static const Scheme HEUN = {
    {"heun", "Heun's method on the probability flow; eta = 0"}, add_heun, 0};
static const Scheme RK4 = {
    {"rk4", "the classical Runge-Kutta method on the probability flow; eta = 0"}, add_rk4, 0};
static const Scheme DPMPP_2M = {{"dpmpp-2m", "DPM-Solver++(2M); eta = 0"}, add_dpmpp_2m, 0};
static const Scheme DPMPP_2M_SDE = {
    {"dpmpp-2m-sde", "the same extrapolated denoiser in the step of ei-denoiser, at any eta"},
    add_dpmpp_2m,
    -1};

const Family SCHEMES = {
    .name = "schemes",
    .help = "how a step is taken (sampler.scheme): a name, or a mapping of these keys for your own",
    .keys = OWN_SCHEME_KEYS,
    .kinds = (const Kind *const[]){&EULER.kind, &EI_SCORE.kind, &EI_DENOISER.kind, &DDIM.kind,
                                   &DDPM.kind, &HEUN.kind, &RK4.kind, &DPMPP_2M.kind,
                                   &DPMPP_2M_SDE.kind, NULL},
    .fallback = "ei-score"};
