// One end of a message, or one part in a collective, as a trace needs it.
#pragma once

#include "communicator.h"

struct envelope {
    int64_t bytes;         // until a receive has ended, the most that it takes
    uint64_t communicator; // its identity
    uint64_t request;      // in the order of posting, from 1; 0 in a blocking call
    int peer;              // a world rank, or NO_PEER
    int rank;              // the same, in the communicator. It and the tag are negative while they are wildcards
    int tag;
    uint8_t operation; // of a collective: enum xf_operation, plus one
};

enum passage {
    SENT = XF_LOG_SEND,
    SEND_COMPLETED = XF_LOG_COMPLETE, // or a collective
    RECEIVE_POSTED = XF_LOG_POST,
    RECEIVED = XF_LOG_RECEIVE,
    PROBED = XF_LOG_PROBE,
    CANCELLED = XF_LOG_CANCEL,
};

// Requests are followed through a pause too, but not a second time when another tool passes a call on.
static inline bool is_hidden(struct call call) {
    return !call.guard;
}

// Whether a call is in the log, or in a pause of it.
static inline bool is_traced(struct call call) {
    return pat_log_is_asked && !is_hidden(call) && (!call.node || call.guard->is_logged);
}

// For such a call, once it has succeeded.
void log_message(struct call call, enum passage passage, const struct envelope *envelope);

static inline void message_passes(struct call call, enum passage passage, const struct envelope *envelope) {
    if (is_traced(call))
        log_message(call, passage, envelope);
}

// For MPI_Recv, MPI_Send or another mode of it, where nothing else is to be recorded.
void log_blocking(const struct invocation *invocation, struct call call);

// A status of any MPI, which has at least five ints.
struct status {
    uint32_t ints[8];
};

static inline bool is_same_status(const struct status *known, const uint32_t *ints) {
    uint32_t differs = (known->ints[0] ^ ints[0]) | (known->ints[1] ^ ints[1]) | (known->ints[2] ^ ints[2]) |
                       (known->ints[3] ^ ints[3]) | (known->ints[4] ^ ints[4]);
    for (size_t i = 5; i < mpi.abi.status_size / sizeof *ints; i++)
        differs |= known->ints[i] ^ ints[i];
    return !differs;
}

// Before a logged MPI_Recv waits, logs it as one like the last, and returns the status that it must then have; or NULL.
// If it has another, pat_log_expect_nothing takes that back.
const struct status *log_expect_receive(const struct invocation *invocation);

// These have no operation unless a trace follows the collective. Then the peer is its root, and the tag its size.
struct envelope collective_of(struct communicator *comm, enum xf_operation operation);
struct envelope collective_of_call(const struct invocation *invocation, int64_t bytes);

void log_collective(struct call call, const struct envelope *envelope);
