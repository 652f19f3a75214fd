// Arguments are looked at after the call. By then they have proved valid, so no question of ours can
// raise an error, and the work overlaps the message's flight. Those that the standard says are
// ignored may still be junk, so each rule reads only what this rank had to give.
#include "messages.h"

#include <stdlib.h>

static void post(struct outbox *outbox, int64_t bytes, int peer) {
    outbox->bytes += bytes;
    if (outbox->call) {
        outbox->recorded = record_message(outbox->call, (struct message){bytes, peer});
        return;
    }
    struct message *listed = reallocarray(outbox->listed, outbox->count + 1, sizeof *listed);
    if (listed) {
        listed[outbox->count++] = (struct message){bytes, peer};
        outbox->listed = listed;
    }
}

static int64_t count_of(const struct invocation *invocation, struct data data, int rank) {
    if (!data.count)
        return 1;
    word count = argument(invocation, data.count);
    if (data.arrays & COUNTS)
        return invocation->function->is_large ? ((const int64_t *)count)[rank] : ((const int *)count)[rank];
    return invocation->function->is_large ? (int64_t)count : (int)count;
}

struct layout {
    word type;
    unsigned frees;
    int64_t size;
    bool has_gaps;
};

// A program mostly names one type many times in a row.
static const struct layout *layout_of(const struct invocation *invocation, struct data data, int rank) {
    static THREAD_LOCAL struct layout last;
    word type = argument(invocation, data.type);
    type = data.arrays & TYPES ? handle_at((const void *)type, rank) : handle_of(type);
    if (type == last.type && invocation->frees == last.frees)
        return &last;
    last = (struct layout){type, invocation->frees, 0, false};
    if (!handles_was_freed(type, invocation->frees)) {
        int64_t start = 0;
        int64_t extent = 0;
        int64_t true_extent = 0;
        mpi.Type_size_x(type, &last.size);
        mpi.Type_get_extent_x(type, &start, &extent);
        mpi.Type_get_true_extent_x(type, &start, &true_extent);
        last.has_gaps = extent != last.size || true_extent != last.size;
    }
    return &last;
}

bool has_gaps(const struct invocation *invocation, struct data data) {
    return layout_of(invocation, data, 0)->has_gaps;
}

static int64_t size_of(const struct invocation *invocation, struct data data, int rank, int64_t count) {
    // With nothing to send, the type may be MPI_DATATYPE_NULL.
    int64_t size = count > 0 ? layout_of(invocation, data, rank)->size : 0;
    return size > 0 ? count * size : 0;
}

int64_t bytes_of(const struct invocation *invocation, struct data data, int rank) {
    return size_of(invocation, data, rank, count_of(invocation, data, rank));
}

static int64_t bytes_for_all(const struct invocation *invocation, struct data data, int ranks) {
    if (!data.arrays)
        return ranks * bytes_of(invocation, data, 0);
    int64_t sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        sum += data.arrays & TYPES ? bytes_of(invocation, data, rank) : count_of(invocation, data, rank);
    return data.arrays & TYPES ? sum : size_of(invocation, data, 0, sum);
}

static struct data data_sent(const struct invocation *invocation) {
    const struct function *function = invocation->function;
    return function->in_place.type && argument(invocation, 1) == mpi.abi.in_place ? function->in_place : function->sent;
}

static void post_to(const struct invocation *invocation, struct outbox *outbox, int peer, int index, int pieces) {
    if (peer != mpi.abi.proc_null)
        post(outbox, pieces * bytes_of(invocation, invocation->function->sent, index),
             communicator_world_rank(outbox->comm, peer));
}

void to_peer(const struct invocation *invocation, struct outbox *outbox) {
    const struct function *function = invocation->function;
    int pieces = function->partitions ? (int)argument(invocation, function->partitions) : 1;
    post_to(invocation, outbox, (int)argument(invocation, function->peer), 0, pieces);
}

void to_neighbors(const struct invocation *invocation, struct outbox *outbox) {
    const int *neighbors = communicator_neighbors(outbox->comm);
    for (int i = 0; i < outbox->comm->neighbor_count; i++)
        post_to(invocation, outbox, neighbors[i], i, 1);
}

void own_part(const struct invocation *invocation, struct outbox *outbox) {
    // In an inter-communicator the root's whole group sends nothing, and names a negative root.
    if (!invocation->function->root || (int)argument(invocation, invocation->function->root) >= 0)
        post(outbox, bytes_of(invocation, data_sent(invocation), outbox->comm->rank), NO_PEER);
}

static bool is_root(const struct invocation *invocation, const struct communicator *comm) {
    return (int)argument(invocation, invocation->function->root) == (comm->is_inter ? mpi.abi.root : comm->rank);
}

void from_root(const struct invocation *invocation, struct outbox *outbox) {
    if (is_root(invocation, outbox->comm))
        post(outbox, bytes_of(invocation, invocation->function->sent, 0), NO_PEER);
}

void from_root_to_each(const struct invocation *invocation, struct outbox *outbox) {
    if (is_root(invocation, outbox->comm))
        to_each(invocation, outbox);
}

void to_each(const struct invocation *invocation, struct outbox *outbox) {
    post(outbox, bytes_for_all(invocation, data_sent(invocation), outbox->comm->peer_count), NO_PEER);
}

void for_each_local(const struct invocation *invocation, struct outbox *outbox) {
    post(outbox, bytes_for_all(invocation, invocation->function->sent, outbox->comm->size), NO_PEER);
}

void post_messages(const struct invocation *invocation, struct outbox *outbox) {
    outbox->comm = mpi.is_understood ? communicator_of(invocation) : NULL;
    if (outbox->comm && invocation->function->rule)
        invocation->function->rule(invocation, outbox);
}
