// A sparse lattice of evenly spaced nodes, kept in tiles where there is mass.
#pragma once

#include "base/arena.h"
#include "kernels/kernels.h"

#include <stdint.h>

enum { LATTICE_MOST_TILES = 1 << 17 };

// Less work than this on a lattice, in nanoseconds, is not shared between threads. Moving the nodes
// between cores would cost as much, and on a busy machine each wait costs far more.
#define LEAST_SHARED 3e5

// Node numbers stay exact in f64, with room to spare.
#define FARTHEST_NODE 0x1p46

typedef struct {
    int64_t at[2];
} TileKey;

// Start from `{.dim = dim}`. To lay it out: clear it, cover where there will be mass, and make the
// nodes. Node n of tile t is then at [t * TILE_NODES + n] in each array.
typedef struct {
    size_t dim;
    double spacing, shift;  // Node i is at (i + shift) spacing.
    size_t count, capacity; // Tiles.
    TileKey *keys;
    uint32_t *slots;                   // A hash table of 2 * capacity tile numbers, each plus 1.
    double *mass, *log_mass, *mean[2]; // The mean is where a step takes the node, before its noise.
    size_t node_capacity;
    Arena for_tiles, for_nodes;
} Lattice;

// A tile is 2^shift nodes long on an axis.
static inline int tile_shift(size_t dim, size_t axis) {
    return dim == 2 ? 3 : axis == 0 ? 6 : 0;
}

// Nodes `low` to `high`, inclusive.
typedef struct {
    int64_t low[2], high[2];
} NodeRange;

void lattice_clear(Lattice *lattice, double spacing);
void lattice_free(Lattice *lattice);
bool lattice_ran_out_of_memory(const Lattice *lattice);
// The tile's number, or -1.
long lattice_find(const Lattice *lattice, TileKey key);
// Adds the missing tiles. False past the limit, or out of memory.
bool lattice_cover(Lattice *lattice, NodeRange range);
// Their mass is zero. False if out of memory.
bool lattice_make_nodes(Lattice *lattice);
// Adds `factor` times the values, whose first is at `range.low`, in rows of `stride`.
void lattice_add(Lattice *lattice, NodeRange range, const double *values, size_t stride,
                 double factor);
// Coordinate j of the tile's node n goes to x[j * stride + n].
void lattice_place(const Lattice *lattice, size_t tile, double *x, size_t stride);
