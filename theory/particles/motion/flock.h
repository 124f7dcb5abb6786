// A tile of particles of one block of coordinates, and what can be done to it.
#pragma once

#include "models/scores/device_score.h"
#include "theory/particles/motion/profile.h"

// A block's score, laid out for the kernels. Threads share it.
typedef struct {
    Score score;
    const ParticleKernels *kernels;
    size_t dim;
    size_t width;                               // Particles in a tile. Results do not depend on it.
    ParticleMixture mixture;                    // Its count is 0 if the law is no mixture.
    Profiles profiles;                          // Optional, for such a law.
    const DeviceScore *device_law, *device_own; // Optional: they answer for the law and the model.
} Species;

// Running out of memory is left in the arena.
Species species_of(Arena *arena, const Score *score, bool single_precision);
// Puts the model's own score on the context's GPU, if there is one and it suits that. With
// `law_too`, or without such a model, so is the law's.
bool species_use_device(const Context *context, Arena *arena, Species *species, bool law_too,
                        Error *error);
// The same law with its own score.
Species species_exact(const Species *species);
// A copy of `count` numbers in the kernels' precision, with the slack that they need.
void *reals_of(Arena *arena, const ParticleKernels *kernels, const double *numbers, size_t count);

// The uses of a seed.
typedef enum {
    STREAM_SAMPLE = 1,
    STREAM_PILOT,
    STREAM_TRIAL,
    STREAM_RATIOS,
    STREAM_PATH,
    STREAM_COUPLING
} Stream;

// One thread's registers, each of `dim` rows. Particles draw their noises in turn, so the same
// calls on the same key give the same points.
typedef struct {
    const Species *species;
    NoiseKey key;
    void *registers[MOST_REGISTERS];
    char *noises;
    size_t noises_left;
    uint32_t noises_draw;
    void *work;
    double *doubles;         // Two registers and a row, then the work array of a law.
    const atomic_bool *stop; // Optional: the context's.
} Flock;

// A loop over steps ends early once this holds. `tiles_run` then fails, so no result is used.
static inline bool flock_stopped(const Flock *flock) {
    return flock->stop && atomic_load(flock->stop);
}

// The bytes that a flock with this many registers needs.
size_t flock_room(const Species *species, int registers);
// All registers start at zero. `room` is aligned as an arena's.
void flock_begin(Flock *flock, const Species *species, int registers, void *room, NoiseKey key);
// The part of that room before the doubles, and a start that does not touch it: for a GPU's memory.
size_t flock_bytes_of_reals(const Species *species, int registers);
void flock_lay_out(Flock *flock, const Species *species, int registers, void *room, NoiseKey key);

// Sets a register to a linear combination of registers.
#define FLOCK_SET(flock, target, ...)                                                              \
    flock_update(flock, &(Update){target, COUNT_OF(((const Summand[]){__VA_ARGS__})),              \
                                  (const Summand[]){__VA_ARGS__}})
void flock_update(Flock *flock, const Update *update);
// From a flock of the same shape and any precision, to one in f64.
void flock_copy(Flock *to, int target, const Flock *from, int source);
// Counts off the next noise. Gives its first row, and the draw of the key that those rows are from.
size_t flock_next_noise(Flock *flock, uint32_t *draw);
// A fresh standard normal in REGISTER_NOISE.
void flock_draw_noise(Flock *flock);
// X becomes a draw of the law at a level, and REGISTER_NOISE its Z. At most once for a key.
void flock_place(Flock *flock, Level level);
// REGISTER_ANSWER gets the answer at a register.
void flock_ask(Flock *flock, Level level, Ask ask, int input);
// Of the law itself at a register, into a row.
void flock_log_density(Flock *flock, Level level, int input, void *row);
// Adds `weight` times a register's squared length to a row.
void flock_add_squares(const Flock *flock, int input, double weight, void *row);

// Runs a stage on whatever REGISTER_NOISE holds.
void flock_run_stage(Flock *flock, const Stage *stage);
void flock_run(Flock *flock, const Program *program);

// Whether every coordinate of X is at most `limit` in size.
bool flock_within(const Flock *flock, double limit);
