// Products and Gaussian elimination of small matrices, with a matrix in each lane.
#include "kernels/cpu/matrices.h"

#include "kernels/cpu/variant.h"

void VARIANT(multiply_lanes)(size_t dim, size_t stride, const double *a, const double *b,
                             double *out) {
    for (size_t n = 0; n < stride; n += LANES) {
        const LaneMatrix left = {a + n, dim * stride, stride},
                         right = {b + n, dim * stride, stride};
        if (dim == 1)
            store(out + n, load(a + n) * load(b + n));
        else if (dim == 2)
            multiply_tile(2, 2, left, right, 0, 0, false, out + n, stride);
        for (size_t i = 0; dim > 2 && i < dim; i += TILE_ROWS)
            for (size_t j = 0; j < dim; j += TILE_COLUMNS)
                multiply_tile(dim, dim, left, right, i, j, false, out + n, stride);
    }
}

// Swaps two vectors, and negates one so that a determinant is kept.
INLINE void exchange(Mask where, double *a, double *b) {
    const Vector first = load(a), second = load(b);
    store(a, choose(where, second, first));
    store(b, choose(where, -first, second));
}

INLINE void raise_pivot(size_t dim, size_t stride, size_t k, double *matrix, double *right) {
    double *top = matrix + k * dim * stride;
    for (size_t i = k + 1; i < dim; i++) {
        double *row = matrix + i * dim * stride;
        const Vector own = vector_abs(load(row + k * stride)),
                     pivot = vector_abs(load(top + k * stride));
        if (!any_above(own, pivot))
            continue;
        for (size_t j = k; j < dim; j++)
            exchange(own > pivot, top + j * stride, row + j * stride);
        if (right)
            exchange(own > pivot, right + k * stride, right + i * stride);
    }
}

INLINE void eliminate_lanes(const Elimination *job, size_t n) {
    const size_t dim = job->dim, stride = job->stride;
    double *matrix = job->matrix + n, *right = job->right ? job->right + n : NULL;
    Vector log_volume = {0}, product = splat(1);
    Mask negative = {0};
    for (size_t k = 0; k < dim; k++) {
        if (job->exchanges)
            raise_pivot(dim, stride, k, matrix, right);
        const double *top = matrix + k * dim * stride;
        const Vector pivot = load(top + k * stride), inverse = 1 / pivot;
        negative = job->exchanges ? negative ^ (pivot < 0) : negative | (pivot <= 0);
        product *= pivot;
        if (k % 4 == 3 || k + 1 == dim)
            log_volume += vector_log(vector_abs(product)), product = splat(1);
        for (size_t i = k + 1; i < dim; i++) {
            double *row = matrix + i * dim * stride;
            const Vector factor = load(row + k * stride) * inverse;
            for (size_t j = k + 1; j < dim; j++)
                store(row + j * stride, load(row + j * stride) - factor * load(top + j * stride));
            if (right)
                store(right + i * stride,
                      load(right + i * stride) - factor * load(right + k * stride));
        }
    }
    for (size_t i = dim; right && i-- > 0;) {
        const double *row = matrix + i * dim * stride;
        Vector sum = load(right + i * stride);
        for (size_t j = dim - 1; j > i; j--)
            sum -= load(row + j * stride) * load(right + j * stride);
        store(right + i * stride, sum / load(row + i * stride));
    }
    store(job->log_volume + n, log_volume);
    store(job->reversed + n, choose(negative, splat(1), splat(0)));
}

void VARIANT(eliminate)(const Elimination *job) {
    for (size_t n = 0; n < job->stride; n += LANES)
        eliminate_lanes(job, n);
}
