// Nearest neighbours in a k-d tree, kernel sums and projections, with points across the lanes.
#include "kernels/pairs.h"

#include "base/error.h"
#include "kernels/cpu/vector_math.h"

#include <math.h>

enum { BLOCK = 8 }; // Points whose distances to a packet are summed side by side.

// By differences, since a dot product cancels far from the origin. Past `end`, the last point
// stands in.
INLINE void block_distances(const double *packet, Points points, size_t first, size_t end,
                            Vector squares[BLOCK]) {
    const double *rows[BLOCK];
    UNROLLED
    for (size_t j = 0; j < BLOCK; j++) {
        rows[j] = points.data + (first + j < end ? first + j : end - 1) * points.dim;
        squares[j] = splat(0);
    }
    for (size_t k = 0; k < points.dim; k++) {
        const Vector x = load(packet + k * LANES);
        UNROLLED
        for (size_t j = 0; j < BLOCK; j++)
            squares[j] += (x - rows[j][k]) * (x - rows[j][k]);
    }
}

INLINE Vector cost_of(const TreeWalk *walk, Vector square) {
    return walk->squared ? square : vector_sqrt(square);
}

// The least score that a node can hold.
INLINE Vector node_bound(const TreeWalk *walk, const double *packet, size_t node) {
    const size_t dim = walk->points.dim;
    const double *low = walk->boxes + node * 2 * dim, *high = low + dim;
    Vector square = {0};
    for (size_t k = 0; k < dim; k++) {
        const Vector x = load(packet + k * LANES);
        const Vector gap = x - vector_min(vector_max(x, splat(low[k])), splat(high[k]));
        square += gap * gap;
    }
    return cost_of(walk, square) - walk->node_bonuses[node];
}

// An insertion sort in every lane at once.
INLINE void insert(size_t k, double *scores, double *indices, Vector score, Vector index) {
    for (size_t at = 0; at < k * LANES; at += LANES) {
        const Vector held = load(scores + at);
        if (indices) {
            const Vector held_index = load(indices + at);
            store(indices + at, choose(score < held, index, held_index));
            index = choose(score < held, held_index, index);
        }
        store(scores + at, vector_min(score, held));
        score = vector_max(score, held);
    }
}

INLINE void scan_leaf(const TreeWalk *walk, const double *packet, const TreeNode *leaf,
                      double *scores, double *indices) {
    const size_t k = walk->k, end = leaf->first + leaf->count;
    for (size_t first = leaf->first; first < end; first += BLOCK) {
        Vector offers[BLOCK], least = splat(INFINITY);
        block_distances(packet, walk->points, first, end, offers);
        UNROLLED
        for (size_t j = 0; j < BLOCK; j++) {
            const double bonus = first + j >= end ? -INFINITY
                                 : walk->bonuses  ? walk->bonuses[first + j]
                                                  : 0;
            offers[j] = cost_of(walk, offers[j]) - bonus;
            least = vector_min(least, offers[j]);
        }
        const Vector worst = load(scores + (k - 1) * LANES);
        if (!any_above(worst, least))
            continue;
        Vector entering[BLOCK];
        size_t points[BLOCK], count = 0;
        UNROLLED
        for (size_t j = 0; j < BLOCK; j++) {
            entering[count] = offers[j];
            points[count] = first + j;
            count += any_above(worst, offers[j]) != 0;
        }
        for (size_t j = 0; j < count; j++)
            insert(k, scores, indices, entering[j], splat((double)(uint32_t)points[j]));
    }
}

static void nearest(const TreeWalk *walk, const double *packet, double *scores, double *indices) {
    size_t waiting[DEEPEST_TREE], depth = 1;
    Vector bounds[DEEPEST_TREE];
    waiting[0] = 0;
    bounds[0] = node_bound(walk, packet, 0);
    while (depth-- > 0) {
        const TreeNode *node = &walk->nodes[waiting[depth]];
        if (!any_above(load(scores + (walk->k - 1) * LANES), bounds[depth]))
            continue;
        if (!node->right) {
            scan_leaf(walk, packet, node, scores, indices);
            continue;
        }
        const size_t left = waiting[depth] + 1;
        const Vector left_bound = node_bound(walk, packet, left);
        const Vector right_bound = node_bound(walk, packet, node->right);
        // The nearer child goes on top.
        const bool right_is_nearer = right_bound[LANES / 2] < left_bound[LANES / 2];
        waiting[depth + !right_is_nearer] = left;
        bounds[depth + !right_is_nearer] = left_bound;
        waiting[depth + right_is_nearer] = node->right;
        bounds[depth + right_is_nearer] = right_bound;
        depth += 2;
    }
}

static double gaussian_sum(const double *packets, size_t count, Points others, double rate) {
    double total = 0;
    for (size_t first = 0; first < count; first += LANES, packets += others.dim * LANES) {
        Vector sum = {0}, squares[BLOCK];
        for (size_t other = 0; other < others.count; other += BLOCK) {
            block_distances(packets, others, other, others.count, squares);
            UNROLLED
            for (size_t j = 0; j < BLOCK; j++)
                if (other + j < others.count)
                    sum += vector_exp(rate * squares[j]);
        }
        total += lanes_sum(choose(lane_numbers() < (double)(count - first), sum, splat(0)));
    }
    return total;
}

typedef float Floats __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(float))));
typedef int32_t Keys __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(int32_t))));

// Only AVX-512 has the registers for two vectors of points.
enum { FLOATS = sizeof(Floats) / sizeof(float), ABREAST = VECTOR_BYTES == 64 ? 2 : 1 };

static void project(const Projection *projection, int32_t *keys) {
    const size_t dim = projection->dim, count = projection->count;
    for (size_t first = 0; first < count; first += ABREAST * FLOATS) {
        const size_t lane = first % PANEL_POINTS;
        const float *column = projection->panels + (first - lane) * dim + lane;
        for (size_t bundle = 0; bundle < projection->directions; bundle += BUNDLE_DIRECTIONS) {
            const float *weights = projection->weights + bundle * dim;
            Floats sums[ABREAST * BUNDLE_DIRECTIONS] = {0};
            for (size_t k = 0; k < dim; k++) {
                UNROLLED
                for (size_t i = 0; i < COUNT_OF(sums); i++)
                    sums[i] += weights[k * BUNDLE_DIRECTIONS + i / ABREAST] *
                               *(const Floats *)(column + k * PANEL_POINTS + i % ABREAST * FLOATS);
            }
            UNROLLED
            for (size_t i = 0; i < COUNT_OF(sums); i++)
                *(Keys *)(keys + (bundle + i / ABREAST) * count + first + i % ABREAST * FLOATS) =
                    __builtin_convertvector(sums[i] + projection->offset, Keys);
        }
    }
}

const PairKernels VARIANT(pair_kernels) = {LANES, nearest, gaussian_sum, project};
