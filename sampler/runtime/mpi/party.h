// The ranks of a communicator or a window.
#pragma once

#include "function.h"

enum { NO_PEER = -1 };

struct party {
    struct entry entry; // its annex is the list of neighbors
    int rank;
    int size;
    int peer_count; // the size of the remote group, in an inter-communicator
    int neighbor_count;
    bool is_inter;
    enum { SPAN_UNKNOWN, WITHIN_WORLD, BEYOND_WORLD } span;
    uint64_t digest;
    int world_ranks[]; // of its peers, each plus two; 0 until it is needed
};

// MPI_COMM_WORLD, once MPI_Init has returned. A program that uses only sessions has none.
extern struct party *world;

void party_start(void);

// Sessions may go on after MPI_Finalize, when to ask about MPI_COMM_WORLD is an error.
void party_finish(void);

// The party that a call's arguments name, or NULL. They must be valid.
struct party *party_of(const struct invocation *invocation);

// NO_PEER for a process of another job.
int party_world_rank(struct party *party, int peer);

// The key of its XF_PARTY nodes, the same in all its ranks. Only for an intra-communicator.
uint64_t party_digest(struct party *party);

bool party_is_within_world(struct party *party);

// Those that a neighborhood collective sends to, in the order of its arguments.
const int *party_neighbors(struct party *party);
