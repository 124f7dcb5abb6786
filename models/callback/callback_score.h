// A score that the library's caller evaluates.
#pragma once

#include "models/scores/own_score.h"

extern const ScoreKind CALLBACK_SCORE;
