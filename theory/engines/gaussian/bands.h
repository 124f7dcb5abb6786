// A program's effect on an axis is a rational function of its variance, with no pole above 0. So
// where many axes have nearly one variance, a few runs give them all.
#pragma once

#include "theory/engines/gaussian/gaussian.h"

// As `gaussian_run` without jitter. From this prior, `start` and `spread` may each move the
// output's deviation by `allowed` times its sum with the prior's sigma. The output's mean may move
// by as much of the axis's.
bool gaussian_run_in_bands(const Context *context, Arena *arena, const Axes *axes,
                           const ScoreModel *model, const Program *program, Level prior,
                           double allowed, AffineAxes *run, Error *error);
