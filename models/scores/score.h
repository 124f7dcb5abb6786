// The score that a sampler uses, which need not be the target's own.
#pragma once

#include "kernels/particles.h"
#include "models/scores/own_score.h"

// s = (1 + scale) exact + (bias + ripple sin(frequency x)) / sigma^power, in each coordinate.
typedef struct {
    double bias, scale, ripple, frequency, power;
    const Process *trained_on; // If set, `exact` is the score of that process at the same t.
    bool exact;
    bool affine;         // On Gaussian data it is the exact score scaled and shifted.
    bool rotates;        // A rotation of the data only rotates its error's direction.
    const OwnScore *own; // If set, it answers instead, and `whole` is the target as one law.
    const Law *whole;
} ScoreModel;

extern const Family SCORES;

bool score_read(Scope *scope, const Value *section, const ScoreSetting *setting, ScoreModel *model,
                Value **resolved, Error *error);

// Comes before any evaluation. The levels are the least and the most noisy that will be asked for.
static inline bool score_fit(const Context *context, const ScoreModel *model, Level least,
                             Level most, Error *error) {
    return !(model->own && model->own->fit) ||
           model->own->fit((OwnScore *)model->own, context, least, most, error);
}

static inline Regularity score_regularity(const ScoreModel *model) {
    return model->own ? model->own->regularity : SCORE_SMOOTH;
}

// Then only a flock can ask it, and only its sampler's output means anything.
static inline bool score_is_random(const ScoreModel *model) {
    return model->own && model->own->random;
}

// The gap between this model's results and the given one's shows the error of a Jacobian that is
// taken by differences. Any other model stays as it is.
static inline ScoreModel score_restepped(ScoreModel model) {
    model.own = model.own && model.own->restepped ? model.own->restepped : model.own;
    return model;
}

// The bias at a level.
double score_bias(const ScoreModel *model, Level level);

// Without `own`, a model's answer is the law's own answer to another question, distorted.
typedef struct {
    Level level;
    Ask ask;
    Distortion distortion;
} ScoreRecipe;

ScoreRecipe score_recipe(const ScoreModel *model, Level level, Ask ask);

// A model applied to one independent block of coordinates.
typedef struct {
    const ScoreModel *model;
    const Law *law;
    const double *direction; // Of the bias, in the block's coordinates; NULL for all ones.
} Score;

// The query needs `answer`. A log density, if asked for, is that of the law behind the score.
void score_evaluate(const Score *score, Level level, Ask ask, const Query *query);
