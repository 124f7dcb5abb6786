// The f64 kernels of the exact engines: one source, compiled for each instruction set.
#pragma once

#include "kernels/program.h"

// Kernels work on whole vectors, so every row of an array has room for a multiple of this.
enum { WIDEST_VECTOR = 8 };

static inline size_t vector_padded(size_t count) {
    return (count + WIDEST_VECTOR - 1) / WIDEST_VECTOR * WIDEST_VECTOR;
}

// Stands for log 0 where an infinity would turn into NaN.
#define LOG_ZERO (-1e300)

// Points, and what is wanted at them. Coordinate j of point n is at [j * stride + n].
typedef struct {
    size_t count, stride;
    const double *x;
    double *answer;      // Optional: the score or the denoiser.
    double *jacobian;    // Optional, with `answer`: d answer_i / d x_j is row i * dim + j.
    double *log_density; // Optional.
    double *work;
    const struct NoiseKey *latent; // For a random score: the normals of the first point.
} Query;

// A Gaussian mixture at one noise level. With y = axes (x - centre), component k has log density
// log_scale - sum(precision y^2) / 2, and answers offset + axes' (gain y).
typedef struct {
    size_t dim, count;
    size_t widths; // Entries of `precision` and `gain` for each component: 1 or dim.
    const double *log_scale, *centre, *precision, *gain;
    const double *offset, *axes; // Each may be NULL.
} MixtureLevel;

// A Jacobian gathers this many outer products before it adds them up.
enum { OUTER_PRODUCTS = 16 };

static inline size_t mixture_kernel_work(size_t dim, size_t count) {
    return (count + (6 + 2 * OUTER_PRODUCTS) * dim) * WIDEST_VECTOR;
}

// A lattice is kept in tiles: 64 x 1 nodes on a line, 8 x 8 in a plane.
enum { TILE_NODES = 64 };

// Up to a tile of Gaussians, added up on a patch of nodes that is counted from `centre`.
typedef struct {
    size_t dim, count;
    const double *weight, *mean[2];
    double centre[2], spacing;
    double sharpness;   // (spacing / width)^2.
    const double *bell; // exp(-sharpness j^2 / 2), indexed by j of either sign.
    long first[2], size[2];
    long from_row, to_row; // The rows wanted; their values do not depend on this choice.
} Patch;

// A source of any weight lies within this many widths of its patch's centre, and a patch reaches
// sqrt(2 PATCH_DEEPEST) widths further: the factors of a Gaussian then stay in range.
#define PATCH_SPAN 11.0
#define PATCH_DEEPEST 100.0

static inline size_t patch_kernel_work(const Patch *patch) {
    return TILE_NODES * vector_padded((size_t)(patch->size[0] + patch->size[1] + 4));
}

// A tile's nodes and the four beyond it along each axis, in rows of `stride`; NaN where absent.
typedef struct {
    size_t dim, stride;
    const double *log_mass, *mean[2];
    double width;                     // Of the Gaussian that each node will become.
    double sharpness;                 // (spacing / the narrowest scale that the mass can have)^2.
    double accuracy, depth;           // Aliasing may be exp(-accuracy (1 + log_mass / depth)).
    double bend_accuracy, bend_depth; // The same, for what a bend in the mean adds.
} Survey;

typedef struct {
    double strain;         // (spacing / the spacing needed)^2.
    double log_unresolved; // The largest log mass at a node whose image the lattice cannot follow.
} SurveyResult;

// A tile of Gaussians of one width, for pruning: its heaviest one, and the box of its means.
typedef struct {
    double log_weight, anchor[2], low[2], high[2];
} BlurTile;

typedef struct {
    size_t dim, tile_count;
    const BlurTile *tiles;
    const double *log_weight, *mean[2];
    double width;
    double cut; // Terms under exp(-cut) of the largest are left out.
} Blur;

// Independent Gaussian coordinates, whose score is -slope (x - alpha mean) / (alpha^2 variance +
// sigma^2) + bias[stage] direction.
typedef struct {
    size_t count;
    const double *mean, *variance, *direction;
    const double *slope, *bias; // For each stage.
    double jitter;              // Scales each weight by 1 +- jitter, to gauge rounding.
    // The output is start x_T + shift + sqrt(spread) Z.
    double *start, *shift, *spread;
} AffineAxes;

// The most axes that go through a program together.
enum { AFFINE_BLOCK = 64 };

// Gaussian elimination on `stride` matrices, laid out as a query's Jacobian is.
typedef struct {
    size_t dim, stride;
    bool exchanges;     // Of rows, which a matrix that is nearly positive definite does not need.
    double *matrix;     // Overwritten.
    double *right;      // Optional: a right-hand side, which becomes the solution.
    double *log_volume; // log |det|.
    double *reversed;   // 1 if the determinant is negative or, without exchanges, any pivot is.
} Elimination;

typedef struct {
    const char *name;
    void (*mixture)(const MixtureLevel *mixture, const Query *query);
    // `out` has size[1] + 4 rows of size[0], which is a multiple of WIDEST_VECTOR. The bell is
    // read up to 16 places beyond the patch, and the sources up to a vector beyond their count.
    void (*spread)(const Patch *patch, double *out, double *work);
    SurveyResult (*survey)(const Survey *survey);
    // Fills `log_density`. The work array has a place for each tile.
    void (*blur)(const Blur *blur, const Query *query);
    void (*affine)(const Program *program, const AffineAxes *axes);
    // Register r is the `count` numbers from registers + r * stride.
    void (*update)(const Update *update, double *registers, size_t stride, size_t count);
    // out = a b for `stride` pairs of matrices, laid out as a query's Jacobian is.
    void (*multiply)(size_t dim, size_t stride, const double *a, const double *b, double *out);
    void (*eliminate)(const Elimination *job);
    void (*exp)(const double *in, double *out, size_t count);
    void (*log)(const double *in, double *out, size_t count); // LOG_ZERO below 1e-307.
    // sums[0] = sum weight (1 - cos(frequency phase)), sums[1] = sum weight sin(frequency phase).
    void (*harmonic)(const double *weight, const double *phase, size_t count, double frequency,
                     double sums[2]);
} Kernels;

typedef enum { ISA_PORTABLE, ISA_AVX2, ISA_AVX512 } Isa;

// The widest instruction set of this processor. It also runs those before it.
Isa isa_widest(void);
const Kernels *kernels_for(Isa isa);

static inline const Kernels *kernels_best(void) {
    return kernels_for(isa_widest());
}
