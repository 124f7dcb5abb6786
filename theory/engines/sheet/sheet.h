// Two laws as masses on one square lattice, and bounds on the transport between them.
#pragma once

#include "theory/engines/blocks/block.h"
#include "theory/engines/blocks/densities.h"

// Node (i, j) is at i + j * size[0], and size[0] is the shorter side. Both laws have mass 1.
typedef struct {
    size_t size[2], count;
    double spacing;
    double *p, *q;
    double noise;     // The relative error of the masses, as their sums show it.
    bool has_unknown; // That error may be mass that is missing, from anywhere.
    double spent;     // On filling it, in nanoseconds of one core.
} Sheet;

// Leaves `count` at 0 if no affordable lattice resolves both laws.
bool sheet_fill(const Context *context, Arena *arena, const BlockPair *pair, const Cloud *cloud,
                double fineness, Sheet *sheet, Error *error);
// Every other node. Lack of memory is left in the arena.
Sheet sheet_halved(Arena *arena, const Sheet *sheet);

// Lower bounds in units of the spacing: on W2^2 from a potential at the halfway time, which is
// scaled to its best, and on W1 from four projections. The work array has 2 places for each node.
double sheet_dual(const Sheet *sheet, const double *potential, bool search, double *work);
double sheet_projected_w1(const Sheet *sheet, double *work);

// A flux is the mass that goes from each node to the next: along rows, then along columns.
typedef struct {
    double square; // An upper bound on W2^2, in units of the spacing.
    double jump;   // How far the mass goes that passes more than a cell or two.
} StreamCost;

// Looks at every `stride`th node each way. A flux under `slight` is taken to cross the whole sheet.
StreamCost sheet_stream_cost(const Sheet *sheet, const double *flux, size_t stride, double slight);
// The flux at a node, and its length.
double sheet_node_flux(const Sheet *sheet, const double *flux, size_t node, double along[2]);

static inline double sheet_diagonal(const Sheet *sheet) {
    return hypot((double)sheet->size[0], (double)sheet->size[1]);
}

// The brackets' ends. Lack of memory is left in the arena.
void sheet_transport(Arena *arena, const Sheet *sheet, Interval *w1, Interval *w2);
