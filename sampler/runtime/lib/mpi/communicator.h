// The ranks of a communicator or a window.
#pragma once

#include "function.h"

enum { NO_PEER = -1 };

struct communicator {
    struct entry entry; // its annex is the list of neighbors
    int rank;
    int size;
    int peer_count; // the size of the remote group, in an inter-communicator
    int neighbor_count, source_count;
    bool is_inter;
    enum { SPAN_UNKNOWN, WITHIN_WORLD, BEYOND_WORLD } span;
    uint64_t digest;
    uint64_t identity; // in a trace, where identity.c has named it
    uint64_t children;
    int world_ranks[]; // of its peers, each plus two; 0 until it is needed
};

// MPI_COMM_WORLD, once MPI_Init has returned. A program that uses only sessions has none.
extern struct communicator *world;

void communicator_start(void);

// Sessions may go on after MPI_Finalize, when to ask about MPI_COMM_WORLD is an error.
void communicator_finish(void);

// The communicator that a call's arguments name, or NULL. They must be valid.
struct communicator *communicator_of(const struct invocation *invocation);

struct communicator *communicator_at(word handle);

// Describes a duplicate.
struct communicator *communicator_copy(const struct communicator *comm, word handle);

// Whether MPI_COMM_WORLD may be asked about.
bool communicator_has_world(void);

// NO_PEER for a process of another job.
int communicator_world_rank(struct communicator *comm, int peer);

// The key of its XF_COMMUNICATOR nodes, the same in all its ranks. Only for an intra-communicator.
uint64_t communicator_digest(struct communicator *comm);

// Equal in all its ranks, and 0 for the world.
static inline uint64_t communicator_identity(struct communicator *comm) {
    return comm == world ? 0 : comm->identity ?: communicator_digest(comm);
}

bool communicator_is_within_world(struct communicator *comm);

// Those that a neighborhood collective sends to, in the order of its arguments. They follow again as world ranks, and
// so then do those that it receives from.
const int *communicator_neighbors(struct communicator *comm);
