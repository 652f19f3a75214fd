// The sends and receives that are under way, by the handle of their request or of a matched message.
#pragma once

#include "envelope.h"

enum direction { NOT_A_MESSAGE, NOWHERE, SENDS, RECEIVES };

// The sorts of collective.
enum meeting { NO_MEETING, OF_ALL, WITH_ROOT, OF_NEIGHBORS };

// It starts as zeros, which describe a request of another sort.
struct transfer {
    struct envelope envelope;
    struct communicator *comm; // may have been freed, if its handle has been since frees
    word comm_handle;
    unsigned frees;
    int round; // for arrivals.c
    uint8_t direction;
    uint8_t meeting;
    bool has_barrier; // before it, which has measured its wait
    bool is_scattered;
    bool is_partitioned;
    bool is_persistent;
    bool is_active;
};

// Gives the transfer its number, if it is active and has none, and keeps a copy.
void pending_put(struct call call, word handle, struct transfer *transfer);

// To be called before the call that may complete them: afterwards, another thread may be given the handles.
void pending_get(const void *handles, int count, struct transfer *transfers);

// Ends the transfer with this number, or with 0, forgets the request. False if it was not active.
bool pending_end(word handle, uint64_t request);
