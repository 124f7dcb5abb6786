// The figure of a training: its loss by step, and its true error by noise level.
#pragma once

#include "base/values/value.h"

// `record` is what `train --json` prints. Adds the figure's record to a list.
bool training_figure(Arena *arena, const char *name, const Value *record, Value *figures,
                     Error *error);
