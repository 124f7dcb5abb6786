#include "models/targets/laws/product.h"

#include <math.h>
#include <string.h>

enum { BATCH = 64 };

typedef struct {
    Law law;
    Target target;
} Product;

static const Target *target_of(const Law *law) {
    return &((const Product *)law)->target;
}

// A piece's Jacobian is written to the work array, since its rows are spaced by its own dimension.
static void evaluate(const Law *law, Level level, Ask ask, const Query *query) {
    const Target *target = target_of(law);
    const size_t dim = law->dim, stride = query->stride;
    for (size_t row = 0; query->jacobian && row < dim * dim; row++)
        memset(query->jacobian + row * stride, 0, query->count * sizeof(double));
    for (size_t from = 0; from < query->count; from += BATCH) {
        const size_t count = query->count - from < BATCH ? query->count - from : BATCH;
        const size_t bytes = count * sizeof(double);
        for (size_t i = 0, first = 0; i < target_piece_count(target); i++) {
            const Law *piece = target_piece(target, i);
            const size_t own = piece->dim;
            double *log_density = query->work, *x = log_density + BATCH, *answer = x + own * BATCH,
                   *slopes = answer + own * BATCH;
            memset(x, 0, own * BATCH * sizeof *x);
            for (size_t j = 0; j < own; j++)
                memcpy(x + j * BATCH, query->x + (first + j) * stride + from, bytes);
            law_evaluate(piece, level, ask,
                         &(Query){count, BATCH, x, query->answer ? answer : NULL,
                                  query->jacobian ? slopes : NULL,
                                  query->log_density ? log_density : NULL,
                                  slopes + (query->jacobian ? own * own * BATCH : 0)});
            for (size_t j = 0; query->answer && j < own; j++)
                memcpy(query->answer + (first + j) * stride + from, answer + j * BATCH, bytes);
            for (size_t row = 0; query->jacobian && row < own; row++)
                for (size_t j = 0; j < own; j++)
                    memcpy(query->jacobian + ((first + row) * dim + first + j) * stride + from,
                           slopes + (row * own + j) * BATCH, bytes);
            for (size_t n = 0; query->log_density && n < count; n++)
                query->log_density[from + n] =
                    fmax(log_density[n] + (i ? query->log_density[from + n] : 0), LOG_ZERO);
            first += own;
        }
    }
}

static void draw(const Law *law, Random *random, double *point) {
    target_draw(target_of(law), (Level){.alpha = 1}, random, point);
}

static void moments(const Law *law, double *mean, double *variance) {
    target_moments(target_of(law), mean, variance);
}

static double radius(const Law *law) {
    return target_extent(target_of(law), false);
}

static double diameter(const Law *law) {
    return target_extent(target_of(law), true);
}

static Box bounds(const Law *law, Level level, double reach) {
    const Law *first = target_piece(target_of(law), 0);
    Box box = first->type->bounds(first, level, reach);
    if (first->dim < law->dim) {
        const Law *second = target_piece(target_of(law), 1);
        const Box own = second->type->bounds(second, level, reach);
        box.low[1] = own.low[0], box.high[1] = own.high[0];
    }
    return box;
}

static double scale_in(const Law *law, Level level, Box box, double reach) {
    const Law *first = target_piece(target_of(law), 0);
    const double along = first->type->scale_in(first, level, box, reach);
    if (first->dim == law->dim)
        return along;
    const Law *second = target_piece(target_of(law), 1);
    const double across =
        second->type->scale_in(second, level, (Box){{box.low[1]}, {box.high[1]}}, reach);
    // A coordinate without noise has no scale, and must not hide the other's.
    return level.sigma > 0 && isinf(along + across) ? INFINITY : fmin(along, across);
}

static const LawType PRODUCT = {evaluate, draw, moments, radius, diameter, bounds, scale_in};

bool law_is_product(const Law *law) {
    return law->type == &PRODUCT;
}

Law *product_law(Arena *arena, const Target *target) {
    Product product = {{.type = &PRODUCT,
                        .dim = target->dim,
                        .has_density = target->has_density,
                        .smooth = target->smooth,
                        .bounded = target->bounded},
                       *target};
    size_t widest = 1;
    for (size_t i = 0; i < target_piece_count(target); i++) {
        const Law *piece = target_piece(target, i);
        widest = piece->dim > widest ? piece->dim : widest;
        product.law.cost += piece->cost;
        product.law.slopeless |= piece->slopeless;
        product.law.accuracy += piece->accuracy;
    }
    product.law.work =
        target->work + (widest + 1) * (product.law.slopeless ? 2 : widest + 1) * BATCH;
    return arena_copy(arena, &product, 1, sizeof product);
}

const Law *law_unwrapped(const Law *law) {
    return law_is_product(law) && target_piece_count(target_of(law)) == 1 ? target_of(law)->parts[0]
                                                                          : law;
}
