#include "harness/cluster/cluster.h"

#include "base/module.h"
#include "harness/cluster/launcher.h"
#include "harness/cluster/message.h"

#define ALONE "To run each copy on its own, set DIFFBOUND_NO_MPI=1"

bool cluster_join(Arena *arena, Cluster *cluster, Error *error) {
    const int size = launcher_size();
    const void *table = NULL;
    Error cause;
    if (!module_load("mpi", &table, &cause))
        return CANNOT_COMPUTE(error,
                              "started as one of %d ranks, but %.700s; install diffbound-mpi, or "
                              "build where MPI is installed. " ALONE,
                              size, cause.message);
    *cluster = (Cluster){table, .members = ARENA_NEW(arena, Member, (size_t)size)};
    if (!cluster->members)
        return NO_MEMORY(error);
    const bool threaded = cluster->post->begin(&cluster->seat);
    if (threaded && cluster->seat.size == size)
        return true;
    cluster->post->end();
    return threaded ? CANNOT_COMPUTE(error,
                                     "the launcher started %d ranks, but MPI sees %d; use the "
                                     "launcher of the MPI that diffbound was built with, or "
                                     "srun --mpi=pmix. " ALONE,
                                     size, cluster->seat.size)
                    : CANNOT_COMPUTE(error, "this MPI lacks MPI_THREAD_SERIALIZED; use another");
}

typedef struct {
    Digest program; // First, since another program may lay out the rest otherwise.
    Digest command;
    int threads;
    Error trouble;
} Greeting;

static bool welcome(const Greeting *own, const Greeting *other, int rank, Error *error) {
    if (!digest_equal(own->program, other->program))
        return CANNOT_COMPUTE(error, "rank %d runs another build; give every rank the same", rank);
    if (other->trouble.status != STATUS_OK)
        return *error = other->trouble, rank > 0 && IN_CONTEXT(error, "rank %d", rank);
    return digest_equal(own->command, other->command) ||
           BAD_INPUT(error, "rank %d was given other experiments or overrides than rank 0. " ALONE,
                     rank);
}

bool cluster_greet(Cluster *cluster, Digest command, int threads, const Error *trouble,
                   Error *error) {
    const Greeting own = {digest_of_program(), command, threads, trouble ? *trouble : (Error){0}};
    if (cluster->seat.rank > 0)
        return cluster->post->send((Envelope){0, TAG_SETUP, sizeof own}, &own), true;
    bool ok = welcome(&own, &own, 0, error);
    for (int rank = 1; rank < cluster->seat.size; rank++) {
        Arena scratch = {0};
        Message message = message_receive(cluster->post, &scratch, rank, TAG_SETUP);
        Greeting other = {0};
        message_get(&message, &other, sizeof other);
        cluster->members[rank].threads = other.threads;
        ok = ok && welcome(&own, &other, rank, error);
        arena_free(&scratch);
    }
    return ok;
}

void cluster_start(Cluster *cluster) {
    for (int rank = 1; rank < cluster->seat.size && !cluster->started; rank++)
        cluster->post->send((Envelope){rank, TAG_SETUP, sizeof(int)},
                            &cluster->members[rank].lanes);
    cluster->started = true;
}

void cluster_leave(Cluster *cluster) {
    if (!cluster->post)
        return;
    if (cluster->seat.rank == 0)
        cluster_start(cluster);
    cluster->post->end();
    cluster->post = NULL;
}
