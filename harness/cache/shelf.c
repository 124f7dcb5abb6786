#include "harness/cache/shelf.h"

#include <stdlib.h>

struct Slot {
    Slot *next;
    Digest key;
    bool held;
    atomic_int waiting;
    Arena arena; // Of the bytes.
    Bytes bytes;
};

static Slot *slot_for(Shelf *shelf, Digest key) {
    Slot *slot = shelf->slots;
    while (slot && !digest_equal(slot->key, key))
        slot = slot->next;
    if (!slot && (slot = calloc(1, sizeof *slot))) {
        slot->next = shelf->slots;
        slot->key = key;
        shelf->slots = slot;
    }
    return slot;
}

static void *claim(Store *store, Arena *arena, const Value *identity, Bytes *bytes) {
    Shelf *shelf = (Shelf *)store;
    Fingerprint fingerprint = {shelf->cache ? shelf->cache->build : (Digest){0}};
    if (arena->failed || !fingerprint_add(&fingerprint, identity))
        return NULL;
    pthread_mutex_lock(&shelf->lock);
    Slot *slot = slot_for(shelf, fingerprint.content);
    if (slot) {
        for (slot->waiting++; slot->held;)
            pthread_cond_wait(&shelf->released, &shelf->lock);
        slot->waiting--;
        slot->held = true;
    }
    pthread_mutex_unlock(&shelf->lock);
    if (slot &&
        (slot->bytes.data || !shelf->cache || !cache_load(shelf->cache, arena, slot->key, bytes)))
        *bytes = slot->bytes;
    return slot;
}

static void keep(Store *store, void *claimed, Bytes bytes) {
    const Shelf *shelf = (Shelf *)store;
    Slot *slot = claimed;
    arena_free(&slot->arena);
    slot->bytes = (Bytes){0};
    if (!shelf->cache || !cache_store(shelf->cache, slot->key, bytes))
        slot->bytes = (Bytes){arena_copy(&slot->arena, bytes.data, bytes.size + 1, 1), bytes.size};
}

static int idle_threads(Store *store, void *claimed) {
    (void)store;
    return ((Slot *)claimed)->waiting;
}

static void release(Store *store, void *claimed) {
    Shelf *shelf = (Shelf *)store;
    pthread_mutex_lock(&shelf->lock);
    ((Slot *)claimed)->held = false;
    pthread_cond_broadcast(&shelf->released);
    pthread_mutex_unlock(&shelf->lock);
}

void shelf_open(Shelf *shelf, Cache *cache) {
    *shelf = (Shelf){{claim, keep, idle_threads, release},
                     cache,
                     PTHREAD_MUTEX_INITIALIZER,
                     PTHREAD_COND_INITIALIZER};
}

void shelf_close(Shelf *shelf) {
    for (Slot *slot; (slot = shelf->slots); free(slot)) {
        shelf->slots = slot->next;
        arena_free(&slot->arena);
    }
}
