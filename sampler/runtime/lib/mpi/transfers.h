// Sends, receives and probes.
#pragma once

#include "exchange.h"
#include "messages.h"
#include "pending.h"

// Room for a status of any MPI.
typedef uint64_t status_room[4];

// The send or the receive that the arguments of a call describe. They must be valid.
struct transfer transfer_of(const struct invocation *invocation, enum direction direction);

// Takes from the status of a receive what its arguments left open.
void transfer_resolve(struct transfer *transfer, const void *status);

static inline bool transfer_has_partner(const struct transfer *transfer) {
    return transfer->is_active && transfer->direction >= SENDS;
}

static inline struct exchange exchange_of(const struct transfer *transfer, unsigned flags) {
    flags |= (transfer->direction == SENDS ? XF_SENDING : 0) | (transfer->is_scattered ? XF_SCATTERED : 0);
    return (struct exchange){transfer->envelope.peer, flags, transfer->envelope.bytes};
}

// Keeps a transfer that has begun.
void transfer_post(struct call call, word request, struct transfer *transfer);

// Only a status tells who sent how much, so the call gets one where the program wants none.
static inline word status_or(word status, void *room) {
    return mpi.is_understood && status == mpi.abi.status_ignore ? (word)room : status;
}

static inline void provide_status(struct invocation *invocation, unsigned position, void *room) {
    if (position)
        invocation->arguments[position - 1] = status_or(argument(invocation, position), room);
}

// A probe that is repeated finds its message unseen, and then the receive tells whose it was.
static inline bool ends_polls(const struct function *function) {
    return function->source && vague_polls.call;
}

// Whether a call that has ended needs more than its count and its bytes.
static inline bool has_transfers(const struct function *function, struct timing timing) {
    return function->request || function->matched || timing_counts(&timing) || is_traced(timing.call) ||
           ends_polls(function);
}

// Records those, for a call of run_transfer that has succeeded.
void transfers_record(const struct invocation *invocation, struct timing ended);
