#include "harness/commands/kept_networks.h"

#include "harness/cache/shelf.h"
#include "harness/commands/batch.h"

// A shelf that says, once each, where it is about to write and that it could not.
typedef struct {
    Shelf shelf;
    Store plain; // The shelf's own functions.
    Cache cache;
    const Invocation *call;
    bool told_folder, told_failure; // Under the shelf's lock.
} Keeper;

static void *claim(Store *store, Arena *arena, const Value *identity, Bytes *bytes) {
    Keeper *keeper = (Keeper *)store;
    void *claimed = keeper->plain.claim(store, arena, identity, bytes);
    pthread_mutex_lock(&keeper->shelf.lock);
    if (claimed && !bytes->data && !keeper->told_folder)
        invocation_tell(keeper->call,
                        "training a network, to be kept in %s for next time; --no-cache keeps none",
                        keeper->cache.directory);
    keeper->told_folder |= claimed && !bytes->data;
    pthread_mutex_unlock(&keeper->shelf.lock);
    return claimed;
}

static void keep(Store *store, void *claimed, Bytes bytes) {
    Keeper *keeper = (Keeper *)store;
    pthread_mutex_lock(&keeper->shelf.lock);
    keeper->plain.keep(store, claimed, bytes);
    const bool failed = keeper->cache.failed;
    if (failed && !keeper->told_failure)
        invocation_tell(keeper->call, "the network was not kept: %s; use --cache DIR or --no-cache",
                        keeper->cache.failure.message);
    keeper->told_failure = failed;
    pthread_mutex_unlock(&keeper->shelf.lock);
}

static void close_shelf(void *shelf) {
    shelf_close(shelf);
}

void keep_networks(Invocation *call) {
    Keeper *keeper = ARENA_NEW(call->arena, Keeper, 1);
    if (!keeper)
        return;
    *keeper = (Keeper){.cache = batch_cache(call), .call = call};
    if (!keeper->cache.directory)
        return;
    shelf_open(&keeper->shelf, &keeper->cache);
    keeper->plain = keeper->shelf.store;
    keeper->shelf.store.claim = claim;
    keeper->shelf.store.keep = keep;
    if (arena_defer(call->arena, close_shelf, &keeper->shelf))
        call->context.store = &keeper->shelf.store;
}
