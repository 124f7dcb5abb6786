// The gaussian engine: on Gaussian coordinates every scheme is affine, so p is Gaussian too.
#pragma once

#include "theory/engines/comparison.h"

// p against q on one coordinate, with the rounding error of each difference.
typedef struct {
    double q_std, copies;
    double mean_gap, mean_error; // p's mean minus q's.
    double p_std, std_gap, std_error;
} AxisGap;

// One gap for each axis.
bool gaussian_gaps(const Context *context, Arena *arena, const Axes *axes, const ScoreModel *model,
                   const Comparison *comparison, AxisGap **gaps, Outcome *outcome, Error *error);

// Far above rounding, and far below anything that is not linear.
#define JITTER 0x1p-40

// Runs `program` on the axes, and leaves `start`, `shift` and `spread` in the arena.
bool gaussian_run(const Context *context, Arena *arena, const Axes *axes, const ScoreModel *model,
                  const Program *program, double jitter, AffineAxes *run, Error *error);

// For one copy.
Interval gaussian_distance(const AxisGap *axis, Distance distance);
