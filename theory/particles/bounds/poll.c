#include "theory/particles/bounds/poll.h"

#include "theory/particles/motion/tiles.h"

#include <gsl/gsl_cdf.h>
#include <string.h>

enum { ROUND = 256 };

typedef struct {
    const Subject *subject;
    const Poll *poll;
    Species species[2];
    size_t rooms[2];
    Tally *of_tiles, *totals;
} Polling;

static Tally tally_of(const double *values, size_t count) {
    double sum = 0, squares = 0, largest = 0;
    for (size_t n = 0; n < count; n++) {
        sum += values[n];
        largest = values[n] > largest ? values[n] : largest;
    }
    const double mean = sum / (double)count;
    for (size_t n = 0; n < count; n++)
        squares += (values[n] - mean) * (values[n] - mean);
    return (Tally){(double)count, mean, squares, largest};
}

// Chan, Golub and LeVeque's update.
static void merge(Tally *total, Tally part) {
    const double count = total->count + part.count, gap = part.mean - total->mean;
    *total = (Tally){
        count, isfinite(gap) ? total->mean + gap * (part.count / count) : total->mean + part.mean,
        total->squares + part.squares + gap * gap * (total->count * part.count / count),
        fmax(total->largest, part.largest)};
}

static bool poll_tile(void *data, size_t tile, void *room) {
    const Polling *polling = data;
    const Poll *poll = polling->poll;
    const size_t width = poll->first->width;
    char *next = room;
    Flock flocks[2];
    for (uint32_t i = 0; i < 2; next += polling->rooms[i++])
        flock_begin(&flocks[i], &polling->species[i], poll->registers, next,
                    (NoiseKey){polling->subject->c->seed, tile * width, 2 * poll->stream + i,
                               polling->subject->index});
    flocks[0].stop = flocks[1].stop = polling->subject->context->stop;
    double *rows = (double *)next;
    memset(rows, 0, poll->values * width * sizeof *rows);
    if (!poll->ask(poll->data, flocks, rows))
        return false;
    for (size_t v = 0; v < poll->values; v++)
        polling->of_tiles[tile % ROUND * POLL_MOST_VALUES + v] =
            tally_of(rows + v * width, tile_size(poll->particles, width, tile));
    return true;
}

static bool gather(void *data, size_t first, size_t count, Error *error) {
    (void)first, (void)error;
    const Polling *polling = data;
    for (size_t tile = 0; tile < count; tile++)
        for (size_t v = 0; v < polling->poll->values; v++)
            merge(&polling->totals[v], polling->of_tiles[tile * POLL_MOST_VALUES + v]);
    return true;
}

bool poll_run(const Subject *subject, const Poll *poll, Tally *tallies, Error *error) {
    enum { ALIGNMENT = 64 };
    Tally of_tiles[ROUND * POLL_MOST_VALUES];
    Polling polling = {subject, poll,     {*poll->first, species_exact(&subject->fine)},
                       {0},     of_tiles, tallies};
    const size_t width = poll->first->width;
    size_t room = (poll->values + poll->scratch) * width * sizeof(double);
    for (size_t i = 0; i < 2; i++)
        room += polling.rooms[i] =
            tiles_for(flock_room(&polling.species[i], poll->registers), ALIGNMENT) * ALIGNMENT;
    for (size_t v = 0; v < poll->values; v++)
        tallies[v] = (Tally){0};
    const Tiles tiles = {
        tiles_for(poll->particles, width), ROUND, room, &polling, poll_tile, gather};
    return tiles_run(subject->context, &tiles, subject->diverged, error);
}

double tally_error(Tally tally, double risk) {
    if (tally.count < 2)
        return INFINITY;
    return gsl_cdf_tdist_Qinv(risk, tally.count - 1) *
           sqrt(tally.squares / (tally.count - 1) / tally.count);
}

Interval tally_interval(Tally tally, double risk) {
    if (!isfinite(tally.mean))
        return interval_point(tally.mean);
    Interval interval = interval_around(tally.mean, tally_error(tally, risk));
    interval.high += tally.largest / tally.count;
    return interval;
}
