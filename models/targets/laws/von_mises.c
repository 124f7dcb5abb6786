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

double von_mises_log_mass(double dim, double z) {
    const double order = dim / 2 - 1;
    double term = 1, sum = 1, log_scale = 0;
    if (z > 25 + order * order / 2) { // Hankel's expansion of I exp(-z).
        for (int k = 1; fabs(term) > 1e-17 && k < 50; k++)
            sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * order * order) / (8 * k * z);
        int sign = 0;
        return lgamma_r(order + 1, &sign) - order * log(z / 2) + log(sum / sqrt(2 * M_PI * z));
    }
    for (long k = 1; term > 1e-17 * sum; k++) {
        sum += term *= z * z / (4 * (double)k * (order + (double)k));
        if (sum > 0x1p600) {
            sum *= 0x1p-600, term *= 0x1p-600;
            log_scale += 600 * M_LN2;
        }
    }
    return log(sum) + log_scale - z;
}
