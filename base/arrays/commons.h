// What many cases read and none changes, such as a data set, made once for a whole command. It
// reaches a case through the arena that the case is prepared in.
#pragma once

#include "base/arena.h"

#include <pthread.h>

typedef struct Holding Holding;

// Start from `{PTHREAD_MUTEX_INITIALIZER}`.
struct Commons {
    pthread_mutex_t lock;
    Holding *holdings;
    size_t bytes;
};

// Makes a thing in an arena, and gives NULL if it fails. It must borrow only from the commons.
typedef const void *(*Maker)(Arena *arena, const void *recipe, Error *error);

// The thing that `identity` names. Where there are no commons, or they are full, it is made in
// `arena`. Any thread may call, but a maker may not.
const void *commons_get(Arena *arena, const char *identity, Maker make, const void *recipe,
                        Error *error);

void commons_free(Commons *commons);
