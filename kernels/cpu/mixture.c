// A Gaussian mixture's softmax sums, with points across the lanes.
#include "kernels/cpu/matrices.h"
#include "kernels/cpu/variant.h"

// A share under this, of the largest, is left out of a wide Jacobian.
#define WEIGHTLESS 1e-40

// Vectors of `dim` coordinates: in registers when dim is a small constant, else in the work array.
typedef struct {
    Vector *x, *y, *answer, *score, *mean_answer, *mean_score;
} Lanes;

INLINE size_t width_index(const MixtureLevel *m, size_t k, size_t j) {
    return m->widths == 1 ? k : k * m->widths + j;
}

// y = axes (x - centre).
INLINE void displace(const MixtureLevel *m, size_t dim, const double *axes, size_t k, Lanes v) {
    const double *centre = m->centre + k * dim;
    for (size_t i = 0; i < dim; i++) {
        v.y[i] = axes ? splat(0) : v.x[i] - centre[i];
        for (size_t j = 0; axes && j < dim; j++)
            v.y[i] += axes[(k * dim + i) * dim + j] * (v.x[j] - centre[j]);
    }
}

// out = axes' (sign factors y).
INLINE void respond(const MixtureLevel *m, size_t dim, const double *axes, size_t k,
                    const double *factors, double sign, const Vector *y, Vector *out) {
    for (size_t j = 0; j < dim; j++) {
        out[j] = axes ? splat(0) : sign * factors[width_index(m, k, j)] * y[j];
        for (size_t i = 0; axes && i < dim; i++)
            out[j] += sign * factors[k * dim + i] * axes[(k * dim + i) * dim + j] * y[i];
    }
}

INLINE void component_answer(const MixtureLevel *m, size_t dim, const double *axes, size_t k,
                             Lanes v) {
    displace(m, dim, axes, k, v);
    respond(m, dim, axes, k, m->gain, 1, v.y, v.answer);
    for (size_t j = 0; m->offset && j < dim; j++)
        v.answer[j] += m->offset[k * dim + j];
}

INLINE double component_slope(const MixtureLevel *m, size_t dim, const double *axes, size_t k,
                              size_t i, size_t j) {
    double slope = !axes && i == j ? m->gain[width_index(m, k, i)] : 0;
    for (size_t a = 0; axes && a < dim; a++)
        slope +=
            m->gain[k * dim + a] * axes[(k * dim + a) * dim + i] * axes[(k * dim + a) * dim + j];
    return slope;
}

INLINE void find_mean_score(const MixtureLevel *m, size_t dim, const double *axes,
                            const Vector *shares, Vector scale, Lanes v) {
    for (size_t j = 0; j < dim; j++)
        v.mean_score[j] = splat(0);
    for (size_t k = 0; k < m->count; k++) {
        displace(m, dim, axes, k, v);
        respond(m, dim, axes, k, m->precision, -1, v.y, v.score);
        for (size_t j = 0; j < dim; j++)
            v.mean_score[j] += shares[k] * scale * v.score[j];
    }
}

// The mean slope of the components, plus the covariance of their answers and scores. Centring
// first keeps it exact where one component has all the weight.
INLINE void add_jacobian(const MixtureLevel *m, size_t dim, const double *axes,
                         const Vector *shares, Vector scale, Lanes v, double *out, size_t stride) {
    for (size_t i = 0; i < dim * dim; i++)
        store(out + i * stride, splat(0));
    for (size_t k = 0; k < m->count; k++) {
        component_answer(m, dim, axes, k, v);
        respond(m, dim, axes, k, m->precision, -1, v.y, v.score);
        for (size_t i = 0; i < dim; i++)
            for (size_t j = 0; j < dim; j++) {
                double *entry = out + (i * dim + j) * stride;
                const Vector term =
                    (v.answer[i] - v.mean_answer[i]) * (v.score[j] - v.mean_score[j]);
                store(entry, load(entry) + shares[k] * scale *
                                               (term + component_slope(m, dim, axes, k, i, j)));
            }
    }
}

// Adds the sum of left[k] right[k]' to the upper triangle of `out`.
static void add_outer_products(size_t dim, size_t count, const Vector *left, const Vector *right,
                               double *out, size_t stride) {
    const LaneMatrix a = {(const double *)left, LANES, dim * LANES},
                     b = {(const double *)right, dim * LANES, LANES};
    for (size_t i = 0; i < dim; i += TILE_ROWS)
        for (size_t j = i; j < dim; j += TILE_COLUMNS)
            multiply_tile(dim, count, a, b, i, j, true, out, stride);
}

INLINE void start_diagonal(size_t dim, Vector diagonal, double *out, size_t stride) {
    for (size_t i = 0; i < dim; i++)
        for (size_t j = 0; j < dim; j++)
            store(out + (i * dim + j) * stride, i == j ? diagonal : splat(0));
}

INLINE void finish_symmetric(size_t dim, size_t held, const Vector *left, const Vector *right,
                             double *out, size_t stride) {
    if (held)
        add_outer_products(dim, held, left, right, out, stride);
    for (size_t i = 1; i < dim; i++)
        for (size_t j = 0; j < i; j++)
            store(out + (i * dim + j) * stride, load(out + (j * dim + i) * stride));
}

// The same as a symmetric matrix product, over the components that have weight in some lane.
INLINE void add_wide_jacobian(const MixtureLevel *m, size_t dim, const double *axes,
                              const Vector *shares, Vector scale, Lanes v, double *out,
                              size_t stride) {
    Vector *left = v.mean_score + dim, *right = left + OUTER_PRODUCTS * dim;
    size_t held = 0;
    start_diagonal(dim, splat(0), out, stride);
    for (size_t k = 0; k < m->count; k++) {
        if (!any_above(shares[k], splat(WEIGHTLESS)))
            continue;
        const Vector share = shares[k] * scale;
        component_answer(m, dim, axes, k, v);
        respond(m, dim, axes, k, m->precision, -1, v.y, v.score);
        for (size_t j = 0; j < dim; j++) {
            double *diagonal = out + j * (dim + 1) * stride;
            left[held * dim + j] = share * (v.answer[j] - v.mean_answer[j]);
            right[held * dim + j] = v.score[j] - v.mean_score[j];
            if (!axes)
                store(diagonal, load(diagonal) + share * m->gain[width_index(m, k, j)]);
        }
        for (size_t a = 0; a <= (axes ? dim : 0); a++) {
            for (size_t j = 0; a > 0 && j < dim; j++) {
                const double cosine = axes[(k * dim + a - 1) * dim + j];
                left[held * dim + j] = share * (m->gain[k * dim + a - 1] * cosine);
                right[held * dim + j] = splat(cosine);
            }
            if (++held == OUTER_PRODUCTS)
                add_outer_products(dim, held, left, right, out, stride), held = 0;
        }
    }
    finish_symmetric(dim, held, left, right, out, stride);
}

INLINE void evaluate(const MixtureLevel *m, size_t dim, const double *axes, const Query *query,
                     Vector *room) {
    const Lanes v = {room,           room + dim,     room + 2 * dim,
                     room + 3 * dim, room + 4 * dim, room + 5 * dim};
    Vector *shares = (Vector *)query->work;
    for (size_t n = 0; n < query->count; n += LANES) {
        for (size_t j = 0; j < dim; j++) {
            v.x[j] = load(query->x + j * query->stride + n);
            v.mean_answer[j] = splat(0);
        }
        Vector largest = splat(LOG_ZERO), total = {0};
        for (size_t k = 0; k < m->count; k++) {
            displace(m, dim, axes, k, v);
            Vector square = {0};
            for (size_t j = 0; j < dim; j++)
                square += m->precision[width_index(m, k, j)] * v.y[j] * v.y[j];
            shares[k] = m->log_scale[k] - 0.5 * square;
            largest = vector_max(shares[k], largest);
        }
        for (size_t k = 0; k < m->count; k++) {
            total += shares[k] = vector_exp(shares[k] - largest);
            if (!query->answer)
                continue;
            component_answer(m, dim, axes, k, v);
            for (size_t j = 0; j < dim; j++)
                v.mean_answer[j] += shares[k] * v.answer[j];
        }
        if (query->log_density)
            store(query->log_density + n, largest + vector_log(total));
        for (size_t j = 0; query->answer && j < dim; j++)
            store(query->answer + j * query->stride + n, v.mean_answer[j] /= total);
        if (query->jacobian)
            find_mean_score(m, dim, axes, shares, 1 / total, v);
        if (query->jacobian && dim > 2)
            add_wide_jacobian(m, dim, axes, shares, 1 / total, v, query->jacobian + n,
                              query->stride);
        else if (query->jacobian)
            add_jacobian(m, dim, axes, shares, 1 / total, v, query->jacobian + n, query->stride);
    }
}

// Isotropic components with a Jacobian, in three passes that keep their sums in registers.
INLINE void evaluate_isotropic(MixtureLevel m, const double *offset, Query query) {
    const size_t dim = m.dim, stride = query.stride;
    Vector *shares = (Vector *)query.work, *pull = shares + m.count, *left = pull + dim,
           *right = left + OUTER_PRODUCTS * dim;
    for (size_t n = 0; n < query.count; n += LANES) {
        const double *x = query.x + n;
        Vector largest = splat(LOG_ZERO), total = {0}, gain = {0};
        for (size_t k = 0; k < m.count; k++) {
            Vector square = {0};
            for (size_t j = 0; j < dim; j++) {
                const Vector y = load(x + j * stride) - m.centre[k * dim + j];
                square += y * y;
            }
            shares[k] = m.log_scale[k] - 0.5 * m.precision[k] * square;
            largest = vector_max(shares[k], largest);
        }
        for (size_t k = 0; k < m.count; k++)
            total += shares[k] = vector_exp(shares[k] - largest);
        const Vector scale = 1 / total;
        for (size_t k = 0; k < m.count; k++)
            gain += (shares[k] *= scale) * m.gain[k];
        for (size_t j = 0; j < dim; j++) {
            Vector answer = {0}, inward = {0};
            for (size_t k = 0; k < m.count; k++) {
                const Vector y = load(x + j * stride) - m.centre[k * dim + j];
                answer += shares[k] * (m.gain[k] * y + (offset ? offset[k * dim + j] : 0));
                inward += shares[k] * (m.precision[k] * y);
            }
            store(query.answer + j * stride + n, answer);
            pull[j] = inward;
        }
        start_diagonal(dim, gain, query.jacobian + n, stride);
        size_t held = 0;
        for (size_t k = 0; k < m.count; k++) {
            const Vector share = shares[k], own = splat(m.gain[k]),
                         precision = splat(m.precision[k]);
            if (!any_above(share, splat(WEIGHTLESS)))
                continue;
            for (size_t j = 0; j < dim; j++) {
                const Vector y = load(x + j * stride) - m.centre[k * dim + j];
                left[held * dim + j] = share * (own * y + (offset ? offset[k * dim + j] : 0) -
                                                load(query.answer + j * stride + n));
                right[held * dim + j] = pull[j] - precision * y;
            }
            if (++held == OUTER_PRODUCTS)
                add_outer_products(dim, held, left, right, query.jacobian + n, stride), held = 0;
        }
        finish_symmetric(dim, held, left, right, query.jacobian + n, stride);
    }
}

void VARIANT(mixture)(const MixtureLevel *mixture, const Query *query) {
    Vector line[6], plane[12];
    const bool isotropic = mixture->widths == 1 && !mixture->axes && query->jacobian &&
                           !query->log_density && query->answer != query->x;
    if (mixture->dim == 1 && !mixture->axes)
        evaluate(mixture, 1, NULL, query, line);
    else if (mixture->dim == 2 && !mixture->axes)
        evaluate(mixture, 2, NULL, query, plane);
    else if (isotropic && mixture->offset)
        evaluate_isotropic(*mixture, mixture->offset, *query);
    else if (isotropic)
        evaluate_isotropic(*mixture, NULL, *query);
    else if (!mixture->axes)
        evaluate(mixture, mixture->dim, NULL, query, (Vector *)query->work + mixture->count);
    else
        evaluate(mixture, mixture->dim, mixture->axes, query,
                 (Vector *)query->work + mixture->count);
}
