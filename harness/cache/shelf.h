// The store of one run. It keeps things in the cache, or else in memory.
#pragma once

#include "base/store.h"
#include "harness/cache/cache.h"

#include <pthread.h>

typedef struct Slot Slot;

typedef struct {
    Store store;
    Cache *cache;
    pthread_mutex_t lock;
    pthread_cond_t released;
    Slot *slots;
} Shelf;

void shelf_open(Shelf *shelf, Cache *cache);
void shelf_close(Shelf *shelf);
