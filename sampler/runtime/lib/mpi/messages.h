// What a call sends, and to whom.
#pragma once

#include "callpath/messages.h"
#include "communicator.h"

// Messages are recorded under a call's node or, with none, listed for a persistent request.
struct outbox {
    struct communicator *comm;
    struct xf_node *call;
    struct message *listed;
    size_t count;
    int64_t bytes;            // of them all
    struct xf_node *recorded; // the last
};

// Follows the rule of a call that has succeeded. The outbox's communicator is filled in.
void post_messages(const struct invocation *invocation, struct outbox *outbox);

// The size of the data for one rank, where it differs by rank.
int64_t bytes_of(const struct invocation *invocation, struct data data, int rank);

// Only for data of some size.
bool has_gaps(const struct invocation *invocation, struct data data);

sending_rule to_peer, to_neighbors, own_part, from_root, from_root_to_each, to_each, for_each_local;
