// Where a step takes each node of a lattice, and whether the lattice is fine enough to follow that.
#pragma once

#include "base/context.h"
#include "models/scores/score.h"
#include "theory/engines/grid/lattice.h"

typedef struct {
    const Score *score;
    int threads;
    double *work; // NULL if memory ran out.
    size_t room;  // Of each thread.
} Mapper;

// For programs of up to this many registers.
Mapper mapper_make(const Context *context, Arena *arena, const Score *score, int registers);

// In nanoseconds of one core.
double mapper_node_cost(const Mapper *mapper, const Program *program);

// Fills the lattice's `mean`, and surveys every tile. `survey` need give only what is asked of one.
SurveyResult mapper_find_means(const Mapper *mapper, const Program *program, Survey survey,
                               Lattice *lattice);
