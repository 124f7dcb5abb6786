#include "theory/verdicts/confidence.h"

#include <gsl/gsl_cdf.h>

static const double USUAL_RISK = 0.05, STRICT_RISK = 0.001;

static Reading widened(Interval interval, double factor) {
    if (!isfinite(interval.value))
        return reading_exact(interval);
    const double low = interval.value - factor * (interval.value - interval.low);
    return (Reading){interval,
                     {interval.value, interval.low < 0 ? low : fmax(low, 0),
                      interval.value + factor * (interval.high - interval.value)}};
}

// A bracket does not say how much of its width is sampling error, so all of it counts as that.
Reading reading_of(Interval interval, EstimateKind kind, size_t family) {
    if (kind == ESTIMATE_EXACT)
        return reading_exact(interval);
    return widened(interval, gsl_cdf_ugaussian_Qinv(STRICT_RISK / 2 / (double)family) /
                                 gsl_cdf_ugaussian_Qinv(USUAL_RISK / 2));
}

Reading reading_of_seeds(Interval interval, size_t count, size_t family) {
    const double freedom = (double)count - 1;
    return widened(interval, gsl_cdf_tdist_Qinv(STRICT_RISK / 2 / (double)family, freedom) /
                                 gsl_cdf_tdist_Qinv(USUAL_RISK / 2, freedom));
}

typedef enum { VALUE, LOW, HIGH } Field;

static double field_of(Reading reading, Field field) {
    return (const double[]){reading.usual.value, reading.usual.low, reading.usual.high}[field];
}

// Student's interval for the mean of one field, widened by `margin`.
static Reading field_mean(const Reading *readings, size_t count, Field field, double margin,
                          size_t family) {
    const double n = (double)count;
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += field_of(readings[i], field) / n;
    for (size_t i = 0; isfinite(mean) && i < count; i++)
        squares += pow(field_of(readings[i], field) - mean, 2);
    const double standard_error = sqrt(squares / (n - 1) / n),
                 usual = margin + standard_error * gsl_cdf_tdist_Qinv(USUAL_RISK / 2, n - 1),
                 strict = margin + standard_error *
                                       gsl_cdf_tdist_Qinv(STRICT_RISK / 2 / (double)family, n - 1);
    return (Reading){{mean, mean - usual, mean + usual}, {mean, mean - strict, mean + strict}};
}

Reading reading_mean(const Reading *readings, size_t count, size_t family) {
    bool varies = false, bracket = false;
    double numerical = 0;
    for (size_t i = 0; i < count; i++) {
        const Reading reading = readings[i];
        varies |= reading.usual.value != readings[0].usual.value;
        bracket |= reading.bracket;
        if (interval_radius(reading.strict) == interval_radius(reading.usual))
            numerical += interval_radius(reading.usual) / (double)count;
    }
    // Seeds that all agree say nothing of their common error.
    if (!varies)
        return readings[0];
    const Reading mean = field_mean(readings, count, VALUE, numerical, family);
    if (!bracket)
        return mean;
    const Reading low = field_mean(readings, count, LOW, 0, family),
                  high = field_mean(readings, count, HIGH, 0, family);
    return (Reading){{mean.usual.value, low.usual.low, high.usual.high},
                     {mean.usual.value, low.strict.low, high.strict.high},
                     true};
}
