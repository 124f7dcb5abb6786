// The ranks of an MPI job. Rank 0 alone reads the experiments, caches points and writes results.
// It computes too, while one more thread of its own deals jobs to the others' lanes.
#pragma once

#include "harness/cluster/post.h"
#include "harness/jobs/pool.h"

typedef struct {
    int threads, lanes;
    size_t finished; // Jobs.
    Task *tasks;     // One for each lane.
} Member;

struct Cluster {
    const Post *post; // NULL once it has been left.
    Seat seat;
    Member *members; // By rank. This and the rest are for rank 0.
    bool started;    // The others have been told how many lanes to open.
    size_t shared;   // The jobs that were on offer.
};

// Loads the module and starts MPI. The calls that follow, in this order, must then all be made.
bool cluster_join(Arena *arena, Cluster *cluster, Error *error);

// Tells rank 0 of this rank, and of its `trouble` if it has any. That rank alone can fail: on
// anyone's trouble, or a program or `command` unlike its own.
bool cluster_greet(Cluster *cluster, Digest command, int threads, const Error *trouble,
                   Error *error);

// For rank 0, at most once. Jobs that no other rank could take may be left unfinished.
void cluster_share(Cluster *cluster, Pool *pool);
// Part of that: tells each rank its number of lanes, unless they have been told.
void cluster_start(Cluster *cluster);
// For the others: computes what rank 0 sends, until it has no more. The cache, which may be NULL,
// keeps only trained networks.
void cluster_serve(const Cluster *cluster, const Context *context, Cache *cache);

// Ends MPI, if that has not been done.
void cluster_leave(Cluster *cluster);
