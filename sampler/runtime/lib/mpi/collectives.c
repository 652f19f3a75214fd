// Conversion finds the wait in a collective by comparing the times of its ranks. That among neighbors is another
// matter: each rank needs only a few others, as if it received a message from each.
#include "collectives.h"

#include "one_sided.h"
#include "sync.h"

static struct communicator *communicator_of_collective(const struct transfer *collective) {
    return handles_was_freed(collective->comm_handle, collective->frees) ? NULL : collective->comm;
}

struct transfer collective_of_outbox(const struct invocation *invocation, const struct outbox *outbox) {
    const struct function *function = invocation->function;
    bool is_of_neighbors = function->rule == to_neighbors;
    if (!outbox->comm || !(function->operation || is_of_neighbors))
        return (struct transfer){0};
    struct transfer collective = {
        .envelope = collective_of_call(invocation, outbox->bytes),
        .comm = outbox->comm,
        .comm_handle = outbox->comm->entry.handle,
        .frees = invocation->frees,
        .meeting = is_of_neighbors  ? OF_NEIGHBORS
                   : function->root ? WITH_ROOT
                                    : OF_ALL,
        .is_active = true,
    };
    collective.envelope.bytes = outbox->bytes;
    return collective;
}

void log_signals(struct call call, enum passage passage, uint64_t channel, struct peers peers) {
    for (int i = 0; is_traced(call) && i < peers.count; i++)
        if (peers.ranks[i] != NO_PEER)
            log_message(call, passage,
                        &(struct envelope){.communicator = channel, .peer = peers.ranks[i], .tag = XF_SIGNAL});
}

void record_among(const struct timing *timing, struct peers peers, unsigned flags, int64_t bytes) {
    if (!timing_counts(timing))
        return;
    int parts = 0;
    for (int i = 0; i < peers.count; i++)
        parts += peers.ranks[i] != NO_PEER;
    for (int i = 0; i < peers.count; i++)
        if (peers.ranks[i] != NO_PEER)
            record_exchange(timing, (struct exchange){peers.ranks[i], flags, bytes}, parts);
    if (!parts)
        record_exchange(timing, (struct exchange){NO_PEER, XF_NO_MESSAGE, 0}, 1);
}

static struct peers peers_of(struct communicator *comm, enum passage passage) {
    const int *neighbors = communicator_neighbors(comm);
    const int *in_world = neighbors ? neighbors + comm->neighbor_count : NULL;
    if (passage == SENT || !neighbors)
        return (struct peers){comm->neighbor_count, in_world};
    return (struct peers){comm->source_count, in_world + comm->neighbor_count};
}

static void log_neighbors(struct call call, enum passage passage, const struct transfer *collective) {
    struct communicator *comm = is_traced(call) ? communicator_of_collective(collective) : NULL;
    if (comm)
        log_signals(call, passage, communicator_identity(comm), peers_of(comm, passage));
}

void collective_begins(struct call call, const struct transfer *collective) {
    if (collective->meeting == OF_NEIGHBORS)
        log_neighbors(call, SENT, collective);
    else
        log_collective(call, &collective->envelope);
}

void collective_ends(struct call call, const struct transfer *collective) {
    if (collective->meeting == OF_NEIGHBORS)
        log_neighbors(call, RECEIVED, collective);
    else if (collective->envelope.operation && collective->envelope.request)
        message_passes(call, SEND_COMPLETED, &collective->envelope);
}

static void record_for_comparison(const struct timing *timing, struct communicator *comm) {
    if (!world || comm->is_inter || comm->size < 2)
        return;
    struct xf_node *node =
        pat_call_detail(timing->call.node, XF_COMMUNICATOR, communicator_digest(comm), XF_CALL_VALUES);
    if (node) {
        node->values[XF_CALLS]++;
        node->values[XF_TICKS] += timing_ticks(timing);
    }
}

void collective_took(const struct timing *timing, const struct transfer *collective, unsigned flags) {
    struct communicator *comm = timing->call.node ? communicator_of_collective(collective) : NULL;
    if (!comm)
        return;
    if (collective->meeting == OF_NEIGHBORS) {
        record_among(timing, peers_of(comm, RECEIVED), flags, collective->envelope.bytes);
        return;
    }
    if (timing->sort != FREQUENT_POLL && !collective->has_barrier)
        record_for_comparison(timing, comm);
    // With a root, a rank neither knows how much is moved nor has to wait for all the others.
    if ((collective->meeting == OF_ALL || flags) && timing_counts(timing))
        record_exchange(timing, (struct exchange){NO_PEER, flags | XF_COLLECTIVE, collective->envelope.bytes}, 1);
}

// For one that has no request.
static void record_blocking(const struct timing *timing, const struct transfer *collective) {
    collective_begins(timing->call, collective);
    collective_ends(timing->call, collective);
    collective_took(timing, collective, 0);
}

int run_collective(struct invocation *invocation) {
    const struct function *function = invocation->function;
    struct call call = pat_call_enter(&invocation->function->wrapped, invocation->cfa);
    struct timing timing = {call, call.node ? call.node->values[XF_TICKS] : 0, FREQUENT_MESSAGE};
    call_start_clock(call);
    int error = proceed(invocation);
    call_stop_clock(call);
    if (!error && (call.node || is_traced(call))) {
        struct outbox outbox = {.call = call.node};
        if (call.node)
            post_messages(invocation, &outbox);
        else if (mpi.is_understood)
            outbox.comm = communicator_of(invocation);
        outbox.bytes += function->window ? one_sided_take_bytes() : 0;
        struct transfer collective = collective_of_outbox(invocation, &outbox);
        collective.has_barrier = sync_is_agreed && function->wait;
        if (collective.meeting)
            record_blocking(&timing, &collective);
    }
    call_leave(call);
    return error;
}

// A neighborhood collective, or any that makes a request. That is followed through a pause too.
int run_send(struct invocation *invocation) {
    const struct function *function = invocation->function;
    struct timing timing = timing_begin(&invocation->function->wrapped, invocation->cfa, FREQUENT_MESSAGE);
    int error = proceed(invocation);
    call_stop_clock(timing.call);
    if (!error && mpi.is_understood && !is_hidden(timing.call)) {
        struct outbox outbox = {.call = timing.call.node};
        if (outbox.call)
            post_messages(invocation, &outbox);
        else
            outbox.comm = communicator_of(invocation);
        struct transfer collective = collective_of_outbox(invocation, &outbox);
        if (function->request)
            transfer_post(timing.call, handle_in(invocation, function->request), &collective);
        else if (collective.meeting)
            record_blocking(&timing, &collective);
    }
    call_leave(timing.call);
    return error;
}
