// The von Mises-Fisher law on the unit sphere in `dim` dimensions: density proportional to
// exp(z u_1). Its moments are ratios of Bessel functions, which underflow if taken one by one.
#pragma once

typedef struct {
    double mean;      // E u_1 = I_(dim/2)(z) / I_(dim/2-1)(z).
    double shortfall; // 1 - mean.
    double variance;
} VonMises;

VonMises von_mises_moments(double dim, double z);
// log E exp(z (u_1 - 1)) for u uniform on the sphere.
double von_mises_log_mass(double dim, double z);
