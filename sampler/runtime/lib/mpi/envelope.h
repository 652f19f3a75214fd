// One end of a point-to-point message, as a trace needs it.
#pragma once

#include "communicator.h"

struct envelope {
    int64_t bytes;         // until a receive has ended, the most that it takes
    uint64_t communicator; // its identity
    uint64_t request;      // in the order of posting, from 1; 0 in a blocking call
    int peer;              // a world rank, or NO_PEER
    int rank;              // the same, in the communicator. It and the tag are negative while they are wildcards
    int tag;
};

enum passage { SENT, SEND_COMPLETED, RECEIVE_POSTED, RECEIVED, CANCELLED };

// Equal in all its ranks.
uint64_t communicator_identity(struct communicator *comm);

// For a call that is in the log, once it has succeeded.
void log_message(struct call call, enum passage passage, const struct envelope *envelope);

static inline bool is_logged(struct call call) {
    return call.node && call.guard->is_logged;
}

static inline void message_passes(struct call call, enum passage passage, const struct envelope *envelope) {
    if (is_logged(call))
        log_message(call, passage, envelope);
}
