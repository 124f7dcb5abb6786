#include "theory/engines/grid/lattice.h"

#include <string.h>

void lattice_clear(Lattice *lattice, double spacing) {
    lattice->spacing = spacing;
    lattice->count = 0;
    if (lattice->slots)
        memset(lattice->slots, 0, 2 * lattice->capacity * sizeof *lattice->slots);
}

void lattice_free(Lattice *lattice) {
    arena_free(&lattice->for_tiles);
    arena_free(&lattice->for_nodes);
}

bool lattice_ran_out_of_memory(const Lattice *lattice) {
    return lattice->for_tiles.failed || lattice->for_nodes.failed;
}

// The slot that holds the key, or the empty one where it would go.
static uint32_t *slot_of(const Lattice *lattice, TileKey key) {
    const uint64_t hash =
        (uint64_t)key.at[0] * 0x9E3779B97F4A7C15U + (uint64_t)key.at[1] * 0xC2B2AE3D27D4EB4FU;
    for (size_t i = hash >> 40;; i++) {
        uint32_t *slot = &lattice->slots[i & (2 * lattice->capacity - 1)];
        if (!*slot || (lattice->keys[*slot - 1].at[0] == key.at[0] &&
                       lattice->keys[*slot - 1].at[1] == key.at[1]))
            return slot;
    }
}

long lattice_find(const Lattice *lattice, TileKey key) {
    return (long)*slot_of(lattice, key) - 1;
}

static bool grow(Lattice *lattice) {
    const size_t capacity = lattice->capacity ? 2 * lattice->capacity : 32;
    if (capacity > LATTICE_MOST_TILES)
        return false;
    uint32_t *slots = ARENA_NEW(&lattice->for_tiles, uint32_t, 2 * capacity);
    TileKey *keys = slots ? arena_grow(&lattice->for_tiles, lattice->keys, &lattice->capacity,
                                       capacity, sizeof *keys)
                          : NULL;
    if (!keys)
        return false;
    lattice->keys = keys, lattice->slots = slots;
    for (size_t t = 0; t < lattice->count; t++)
        *slot_of(lattice, lattice->keys[t]) = (uint32_t)t + 1;
    return true;
}

bool lattice_cover(Lattice *lattice, NodeRange range) {
    const int across = tile_shift(lattice->dim, 0), down = tile_shift(lattice->dim, 1);
    for (int64_t row = range.low[1] >> down; row <= range.high[1] >> down; row++)
        for (int64_t column = range.low[0] >> across; column <= range.high[0] >> across; column++) {
            if (lattice->count == lattice->capacity && !grow(lattice))
                return false;
            const TileKey key = {{column, row}};
            uint32_t *slot = slot_of(lattice, key);
            if (*slot)
                continue;
            lattice->keys[lattice->count++] = key;
            *slot = (uint32_t)lattice->count;
        }
    return true;
}

bool lattice_make_nodes(Lattice *lattice) {
    // Kernels read up to a vector past a group of nodes.
    const size_t nodes = lattice->count * TILE_NODES + WIDEST_VECTOR;
    if (nodes <= lattice->node_capacity) {
        memset(lattice->mass, 0, nodes * sizeof *lattice->mass);
        return true;
    }
    Arena *arena = &lattice->for_nodes;
    const size_t room = nodes + nodes / 2;
    arena_free(arena);
    lattice->mass = ARENA_NEW(arena, double, room);
    lattice->log_mass = ARENA_NEW(arena, double, room);
    for (size_t j = 0; j < lattice->dim; j++)
        lattice->mean[j] = ARENA_NEW(arena, double, room);
    lattice->node_capacity = arena->failed ? 0 : room;
    return !arena->failed;
}

static inline void add_run(double *restrict to, const double *restrict from, int64_t count,
                           double factor) {
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

void lattice_add(Lattice *lattice, NodeRange range, const double *values, size_t stride,
                 double factor) {
    const int across = tile_shift(lattice->dim, 0), down = tile_shift(lattice->dim, 1);
    const int64_t width = 1L << across, height = 1L << down;
    for (int64_t top = range.low[1], rows = 0; top <= range.high[1]; top += rows) {
        rows = height - (top & (height - 1));
        rows = top + rows > range.high[1] ? range.high[1] + 1 - top : rows;
        for (int64_t left = range.low[0], columns = 0; left <= range.high[0]; left += columns) {
            columns = width - (left & (width - 1));
            columns = left + columns > range.high[0] ? range.high[0] + 1 - left : columns;
            const long tile = lattice_find(lattice, (TileKey){{left >> across, top >> down}});
            double *to = lattice->mass + tile * TILE_NODES + (top & (height - 1)) * width +
                         (left & (width - 1));
            const double *from =
                values + (size_t)(top - range.low[1]) * stride + (left - range.low[0]);
            for (int64_t row = 0; row < rows; row++, to += width, from += stride)
                if (columns == 8)
                    add_run(to, from, 8, factor);
                else
                    add_run(to, from, columns, factor);
        }
    }
}

void lattice_place(const Lattice *lattice, size_t tile, double *x, size_t stride) {
    const TileKey key = lattice->keys[tile];
    const double spacing = lattice->spacing, side = 1 << tile_shift(lattice->dim, 0);
    const double left = (double)key.at[0] * side + lattice->shift,
                 top = (double)key.at[1] * side + lattice->shift;
    if (lattice->dim == 1)
        for (int n = 0; n < TILE_NODES; n++)
            x[n] = (left + n) * spacing;
    else
        for (int n = 0; n < TILE_NODES; n++) {
            x[n] = (left + (n & 7)) * spacing;
            x[stride + (size_t)n] = (top + (n >> 3)) * spacing;
        }
}
