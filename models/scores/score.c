#include "models/scores/score.h"

#include "models/callback/callback_score.h"
#include "models/estimators/image_fits.h"
#include "models/estimators/kde.h"
#include "models/learning/network_score.h"

static const Key PERTURBED_KEYS[] = {
    {"bias", KEY_NUMBER, "added to every coordinate of the score", "0"},
    {"scale", KEY_NUMBER, "the score is multiplied by 1 + scale", "0"},
    {"ripple", KEY_NUMBER, "adds ripple * sin(frequency * x) to every coordinate", "0"},
    {"frequency", KEY_NUMBER, "of the ripple", "1", .limit = LIMIT_POSITIVE},
    {"power", KEY_NUMBER,
     "bias and ripple are divided by sigma^power; 1 is a fixed error in the predicted noise", "0",
     KEY_RANGE(-4, 4)},
    {0}};

static const Key REUSED_KEYS[] = {
    {"process", KEY_ANY, "the process whose score it is; see `list processes`", .required = true},
    {0}};

static const ScoreKind EXACT = {{"exact", "the target's own score"}};
static const ScoreKind PERTURBED = {
    {"perturbed", "the exact score with a known error", PERTURBED_KEYS}};
static const ScoreKind REUSED = {
    {"reused", "the exact score of another process at the same t, used as it is", REUSED_KEYS}};

const Family SCORES = {.name = "scores",
                       .help = "the score that the sampler is given (score)",
                       .kinds = (const Kind *const[]){&EXACT.kind, &PERTURBED.kind, &REUSED.kind,
                                                      &KDE_SCORE.kind, &GAUSSIAN_FIT_SCORE.kind,
                                                      &MIXTURE_FIT_SCORE.kind, &NETWORK_SCORE.kind,
                                                      &CALLBACK_SCORE.kind, NULL},
                       .fallback = "exact"};

static bool read_own(Scope *scope, const ScoreKind *kind, const ScoreSetting *setting,
                     ScoreModel *model, Value *resolved, Error *error) {
    if (!kind->read(scope, resolved, setting, &model->own, error))
        return false;
    model->whole = whole_law(scope->arena, setting->target, model->own);
    return model->whole || NO_MEMORY(error);
}

// Its own T and delta play no part: it is asked at the times of the process in use.
static bool read_reused(Scope *scope, const Process *in_use, ScoreModel *model, Value *resolved,
                        Error *error) {
    Process *process = ARENA_NEW(scope->arena, Process, 1);
    Value *keys = NULL;
    if (!process)
        return NO_MEMORY(error);
    if (!process_read(scope, value_get(resolved, "process"), "score.process", process, &keys,
                      error))
        return false;
    const Level level = process_at(process, in_use->T).level;
    if (!(level.alpha >= 0 && level.sigma > 0 && isfinite(level.alpha + level.sigma)))
        return BAD_VALUE(error, value_get(resolved, "process"), "score.process",
                         "%s does not reach T = %g, where its alpha is %g and its sigma %g; lower "
                         "process.T",
                         process->kind->kind.name, in_use->T, level.alpha, level.sigma);
    value_put(scope->arena, resolved, "process", keys);
    model->trained_on = process;
    return true;
}

bool score_read(Scope *scope, const Value *section, const ScoreSetting *setting, ScoreModel *model,
                Value **resolved, Error *error) {
    const Kind *kind = NULL;
    *model = (ScoreModel){0};
    if (!family_resolve(scope, &SCORES, section, "score", &kind, resolved, error))
        return false;
    if (((const ScoreKind *)kind)->read)
        return read_own(scope, (const ScoreKind *)kind, setting, model, *resolved, error);
    if (kind == &PERTURBED.kind)
        *model = (ScoreModel){
            value_get_number(*resolved, "bias"), value_get_number(*resolved, "scale"),
            value_get_number(*resolved, "ripple"), value_get_number(*resolved, "frequency"),
            value_get_number(*resolved, "power")};
    if (kind == &REUSED.kind && !read_reused(scope, setting->process, model, *resolved, error))
        return false;
    model->rotates = model->ripple == 0;
    model->affine = model->ripple == 0 && !model->trained_on;
    model->exact = model->affine && model->bias == 0 && model->scale == 0;
    return true;
}

static double error_size(const ScoreModel *model, Level level) {
    return model->power == 0 ? 1 : pow(level.sigma, -model->power);
}

double score_bias(const ScoreModel *model, Level level) {
    return model->bias * error_size(model, level);
}

// The denoiser is (x + sigma^2 score) / alpha.
ScoreRecipe score_recipe(const ScoreModel *model, Level level, Ask ask) {
    const Process *other = model->trained_on;
    if (model->exact)
        return (ScoreRecipe){level, ask, {.by_answer = 1}};
    const double per_score = ask == ASK_DENOISER ? level.sigma * level.sigma / level.alpha : 1;
    const double by_error = per_score * error_size(model, level);
    return (ScoreRecipe){
        other ? process_at(other, level.t).level : level,
        other ? ASK_SCORE : ask,
        {.by_answer = other ? per_score : 1 + model->scale,
         .by_x = ask == ASK_DENOISER ? (other ? 1 : -model->scale) / level.alpha : 0,
         .bias = by_error * model->bias,
         .ripple = by_error * model->ripple,
         .frequency = model->frequency}};
}

void score_evaluate(const Score *score, Level level, Ask ask, const Query *query) {
    const ScoreModel *model = score->model;
    if (model->own) {
        if (query->log_density)
            law_evaluate(score->law, level, ASK_NOTHING,
                         &(Query){query->count, query->stride, query->x,
                                  .log_density = query->log_density, .work = query->work});
        model->own->evaluate(model->own, level, ask, query);
        return;
    }
    const ScoreRecipe recipe = score_recipe(model, level, ask);
    law_evaluate(score->law, recipe.level, recipe.ask, query);
    if (model->exact)
        return;
    const double by_answer = recipe.distortion.by_answer, by_x = recipe.distortion.by_x,
                 ripple = recipe.distortion.ripple;
    const size_t dim = score->law->dim;
    for (size_t i = 0; i < dim; i++) {
        const double *x = query->x + i * query->stride;
        const double bias = recipe.distortion.bias * (score->direction ? score->direction[i] : 1);
        double *answer = query->answer + i * query->stride;
        for (size_t n = 0; n < query->count; n++)
            answer[n] = by_answer * answer[n] + by_x * x[n] + bias +
                        (ripple == 0 ? 0 : ripple * sin(model->frequency * x[n]));
        for (size_t j = 0; query->jacobian && j < dim; j++) {
            double *slope = query->jacobian + (i * dim + j) * query->stride;
            for (size_t n = 0; n < query->count; n++)
                slope[n] = by_answer * slope[n] +
                           (i != j ? 0
                                   : by_x + (ripple == 0 ? 0
                                                         : ripple * model->frequency *
                                                               cos(model->frequency * x[n])));
        }
    }
}
