#include "models/targets/laws/von_mises.h"

#include <math.h>

// Perron's continued fraction, quick for every order and argument:
// mean = z / (dim + z - tail), tail = (dim+1) z / (dim+1+2z - (dim+3) z / (dim+2+2z - ...)).
// It is summed as Euler's equivalent series, whose terms are all positive.
VonMises von_mises_moments(double dim, double z) {
    double below = dim + 1 + 2 * z, term = (dim + 1) * z / below, tail = term, growth = 0;
    for (int k = 2; term > 1e-17 * tail && k < 1000; k++, below++) {
        const double coupling = (dim + 2 * k - 1) * z / (below * (below + 1)) * (1 + growth);
        growth = coupling / (1 - coupling);
        term *= growth;
        tail += term;
    }
    const double inverse = 1 / (dim + z - tail), mean = z * inverse,
                 shortfall = (dim - tail) * inverse;
    return (VonMises){mean, shortfall, fmax(shortfall * (1 + mean) - (dim - 1) * inverse, 0)};
}

// From this order on, DEBYE_TERMS terms leave under 1e-16 at every z.
enum { LEAST_DEBYE_ORDER = 30, DEBYE_TERMS = 13 };

// The sum of u_k(p) / order^k in Debye's expansion (DLMF 10.41.3), with u_k by its recurrence.
static double debye_sum(double order, double p) {
    double terms[DEBYE_TERMS] = {1}, sum = 1, size = 1; // Those in p^k, p^(k + 2), ...
    for (int k = 0; k + 1 < DEBYE_TERMS && size > 1e-17; k++) {
        double carried = 0;
        size = 0;
        for (int j = 0; j <= k + 1; j++) {
            const double power = k + 2 * j, own = terms[j] * p / order;
            terms[j] = own * (power / 2 + 1 / (8 * (power + 1))) - carried;
            carried = own * p * p * (power / 2 + 5 / (8 * (power + 3)));
            sum += terms[j], size += fabs(terms[j]);
        }
    }
    return sum;
}

// It is log(I(z) exp(-z)), less the same for I's first term, z^order / (2^order order!).
double von_mises_log_mass(double dim, double z) {
    const double order = dim / 2 - 1;
    double term = 1, sum = 1;
    if (z > 25 + order * order / 2) { // Hankel's expansion.
        for (int k = 1; fabs(term) > 1e-17 && k < 50; k++)
            sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order * order) / (8 * k * z);
        int sign = 0;
        return lgamma_r(order + 1, &sign) - order * log(z / 2) + log(sum / sqrt(2 * M_PI * z));
    }
    if (order >= LEAST_DEBYE_ORDER) { // Over its own value at z = 0, so that nothing cancels.
        const double root = hypot(order, z);
        return -order * (log1p(z * z / (2 * order * (root + order))) + 2 * z / (root + order + z)) +
               log(sqrt(order / root) * debye_sum(order, order / root) / debye_sum(order, 1));
    }
    for (int k = 1; term > 1e-17 * sum; k++)
        sum += term *= z * z / (4 * k * (order + k));
    return log(sum) - z;
}
