// Whom a collective waits for, in any of its forms.
#pragma once

#include "transfers.h"

// Some ranks of the world.
struct peers {
    int count;
    const int *ranks; // NO_PEER among them stands for nobody
};

// The call that has succeeded, as one that a request may stand for. Its meeting is NO_MEETING if it is no collective.
struct transfer collective_of_outbox(const struct invocation *invocation, const struct outbox *outbox);

void collective_begins(struct call call, const struct transfer *collective);

// For the log, of the call that completes it.
void collective_ends(struct call call, const struct transfer *collective);

// Records the time of a call that has waited for it, or with XF_UNREADY, that has polled in vain.
void collective_took(const struct timing *timing, const struct transfer *collective, unsigned flags);

// Tells a trace that these ranks need this call, or with RECEIVED, that it needs one of each of them.
void log_signals(struct call call, enum passage passage, uint64_t channel, struct peers peers);

// Gives each an equal part of a call.
void record_among(const struct timing *timing, struct peers peers, unsigned flags, int64_t bytes);
