#include "theory/particles/motion/tiles.h"

#include "base/arena.h"

#include <omp.h>

static bool run_round(const Context *context, const Tiles *tiles, int threads, char *rooms,
                      size_t room, size_t first, size_t count) {
    atomic_bool calm = true;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (size_t tile = first; tile < first + count; tile++) {
        const size_t thread = (size_t)omp_get_thread_num();
        if (!atomic_load(&calm) || context_stopped(context))
            continue;
        if (!tiles->work(tiles->data, tile, rooms + thread * room))
            atomic_store(&calm, false);
        if (thread == 0 && context->progress)
            context->progress(context->listener, (double)(tile + 1) / (double)tiles->count);
    }
    return calm;
}

bool tiles_run(const Context *context, const Tiles *tiles, bool *diverged, Error *error) {
    enum { PAGE = 4096 };
    const size_t room = tiles_for(tiles->room, PAGE) * PAGE;
    const int threads =
        tiles->count < (size_t)context->threads ? (int)tiles->count : context->threads;
    Arena arena = {0};
    char *rooms = arena_alloc(&arena, (size_t)threads, room);
    bool ok = rooms || NO_MEMORY(error);
    for (size_t first = 0; ok && !*diverged && first < tiles->count; first += tiles->round) {
        const size_t count = tile_size(tiles->count, tiles->round, first / tiles->round);
        *diverged = !run_round(context, tiles, threads, rooms, room, first, count);
        ok = context_may_continue(context, error) &&
             (*diverged || !tiles->gather || tiles->gather(tiles->data, first, count, error));
    }
    arena_free(&arena);
    return ok;
}
