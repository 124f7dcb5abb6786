#include "models/learning/accuracy.h"

#include <gsl/gsl_statistics_double.h>

enum { BATCH = 256, MOST_BATCHES = 64, STREAM_ACCURACY = 0x7F000000 };

bool network_noise_error(const Context *context, const Network *network, const Target *target,
                         Level level, uint64_t seed, Interval *found, Error *error) {
    const size_t dim = target->dim, cost = target->parts[0]->cost * target->copies + network->cost;
    const size_t count = BATCH * (size_t)fmin(fmax(1e6 / (double)cost, 2), MOST_BATCHES);
    Arena arena = {0};
    double *x = ARENA_NEW(&arena, double, 3 * dim * BATCH),
           *work = ARENA_NEW(&arena, double, target->work + BATCH + network->work),
           *squares = ARENA_NEW(&arena, double, count), *point = ARENA_NEW(&arena, double, dim);
    Random random = random_start(seed, STREAM_ACCURACY, 0);
    bool ok = !arena.failed || NO_MEMORY(error);
    for (size_t first = 0; ok && first < count; first += BATCH) {
        double *exact = x + dim * BATCH, *learned = exact + dim * BATCH;
        for (size_t n = 0; n < BATCH; n++) {
            target_draw(target, level, &random, point);
            for (size_t j = 0; j < dim; j++)
                x[j * BATCH + n] = point[j];
        }
        target_evaluate(target, level, ASK_SCORE, &(Query){BATCH, BATCH, x, exact, .work = work});
        network_evaluate(network, level, ASK_SCORE,
                         &(Query){BATCH, BATCH, x, learned, .work = work});
        for (size_t i = 0; i < dim * BATCH; i++)
            squares[first + i % BATCH] += pow(level.sigma * (learned[i] - exact[i]), 2);
        ok = context_may_continue(context, error);
    }
    if (ok)
        *found = interval_around(gsl_stats_mean(squares, 1, count),
                                 1.96 * gsl_stats_sd(squares, 1, count) / sqrt((double)count));
    arena_free(&arena);
    return ok;
}
