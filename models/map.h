// Runs a program without its noise on a batch of points, in f64, with the Jacobian if wanted.
#pragma once

#include "models/scores/score.h"

enum { MAP_BATCH = 256 };

// The doubles that the query's work array needs.
size_t map_work(const Score *score, int registers, bool jacobian);

// `answer` gets the images of the query's points, which may be any number. It may be `x` itself.
void map_points(const Program *program, const Score *score, const Query *query);

// The same in pieces, for a batch of at most MAP_BATCH. The work array starts with the registers,
// and X is the first. Each holds rows of vector_padded(count): the points, then their Jacobians.
typedef enum { SLOPES_NONE, SLOPES_FRESH, SLOPES_CARRIED } MapSlopes; // Fresh: as map_start left.

size_t map_register_size(size_t dim, size_t count, bool jacobian);
void map_start(const Program *program, size_t dim, const Query *query, bool jacobian);
void map_run(const Program *program, const Score *score, size_t count, MapSlopes slopes,
             double *registers);
