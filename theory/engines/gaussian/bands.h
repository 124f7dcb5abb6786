// A program's effect on an axis is a rational function of its variance, with no pole above 0. So
// where many axes have nearly one variance, a few runs give them all.
#pragma once

#include "theory/engines/gaussian/gaussian.h"

// As `gaussian_run` without jitter. `start` and `spread` may differ from its own by a few times
// `rounding` of themselves, and `shift` by as much of the axis's mean.
bool gaussian_run_in_bands(const Context *context, Arena *arena, const Axes *axes,
                           const ScoreModel *model, const Program *program, double rounding,
                           AffineAxes *run, Error *error);
