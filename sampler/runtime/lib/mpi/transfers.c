#include "transfers.h"

#include "collectives.h"

struct transfer transfer_of(const struct invocation *invocation, enum direction direction) {
    const struct function *function = invocation->function;
    unsigned position = direction == SENDS ? function->peer : function->source;
    if (!position)
        return (struct transfer){0};
    int rank = (int)argument(invocation, position);
    struct communicator *comm = rank == mpi.abi.proc_null ? NULL : communicator_of(invocation);
    if (!comm)
        return (struct transfer){.direction = NOWHERE, .is_active = true};
    struct transfer transfer = {
        .envelope = {.communicator = communicator_identity(comm) + !!function->partitions, // those match apart
                     .peer = communicator_world_rank(comm, rank),
                     .rank = rank,
                     .tag = (int)argument(invocation, position + 1)},
        .comm = comm,
        .comm_handle = comm->entry.handle,
        .frees = invocation->frees,
        .direction = direction,
        .is_partitioned = function->partitions,
        .is_active = true,
    };
    struct data data = direction == SENDS ? function->sent : function->received;
    int partitions = function->partitions ? (int)argument(invocation, function->partitions) : 1;
    transfer.envelope.bytes = data.type ? partitions * bytes_of(invocation, data, 0) : INT64_MAX;
    transfer.is_scattered = data.type && transfer.envelope.bytes && has_gaps(invocation, data);
    return transfer;
}

// Some MPIs leave the status of a partitioned receive or of MPI_Isendrecv as it was, so it is believed only within
// bounds.
void transfer_resolve(struct transfer *transfer, const void *status) {
    struct envelope *envelope = &transfer->envelope;
    if (transfer->direction != RECEIVES || transfer->is_partitioned)
        return;
    const int *source_and_tag = (const int *)status + mpi.abi.source_index;
    if (envelope->rank < 0) {
        envelope->rank = source_and_tag[0];
        if (!handles_was_freed(transfer->comm_handle, transfer->frees))
            envelope->peer = communicator_world_rank(transfer->comm, envelope->rank);
    }
    if (envelope->tag < 0)
        envelope->tag = source_and_tag[1];
    int64_t bytes = -1;
    mpi.Get_elements_x((word)status, mpi.abi.byte, &bytes);
    if (bytes >= 0 && bytes < envelope->bytes)
        envelope->bytes = bytes;
}

void transfer_post(struct call call, word request, struct transfer *transfer) {
    pending_put(call, request, transfer);
    if (transfer_has_partner(transfer))
        message_passes(call, transfer->direction == SENDS ? SENT : RECEIVE_POSTED, &transfer->envelope);
    else if (transfer->meeting)
        collective_begins(call, transfer);
}

static void record_alone(const struct timing *timing, const struct transfer *transfer, unsigned flags) {
    const struct exchange none = {NO_PEER, XF_READY, 0};
    if (timing_counts(timing))
        record_exchange(timing, transfer_has_partner(transfer) ? exchange_of(transfer, flags) : none, 1);
}

// A small send ends at once, so only a large one can be what a call that also receives has waited for.
static void record_both(const struct timing *timing, const struct transfer *send, const struct transfer *receive) {
    enum { SURELY_EAGER = 4000 };
    struct exchange in = exchange_of(receive, send->is_scattered ? XF_SCATTERED : 0);
    struct exchange out = exchange_of(send, in.flags);
    bool is_either = out.bytes > SURELY_EAGER && out.peer != in.peer;
    in.bytes = out.bytes += in.bytes;
    record_exchange(timing, in, 1 + is_either);
    if (is_either)
        record_exchange(timing, out, 2);
}

static void record_probe(const struct invocation *invocation, const struct timing *timing, struct transfer *receive) {
    const struct function *function = invocation->function;
    bool has_found = !function->flag || *(const int *)argument(invocation, function->flag);
    if (has_found)
        transfer_resolve(receive, (const void *)argument(invocation, function->status));
    if (has_found && function->matched)
        transfer_post(timing->call, handle_in(invocation, function->matched), receive);
    if (has_found && transfer_has_partner(receive))
        message_passes(timing->call, PROBED, &receive->envelope);
    if (has_found && transfer_has_partner(receive))
        polls_were_for(timing->call, exchange_of(receive, 0));
    receive->envelope.bytes = 0;
    record_alone(timing, receive, !function->flag ? 0 : has_found ? XF_READY : XF_UNREADY);
}

void transfers_record(const struct invocation *invocation, struct timing ended) {
    const struct timing *timing = &ended;
    const struct function *function = invocation->function;
    if (!mpi.is_understood || is_hidden(timing->call))
        return;
    bool is_plain = !function->request && !function->peer != !function->received.type;
    if (is_plain && is_traced(timing->call) && !timing_counts(timing) && !ends_polls(function)) {
        log_blocking(invocation, timing->call);
        return;
    }
    struct transfer send = transfer_of(invocation, SENDS);
    struct transfer receive = transfer_of(invocation, RECEIVES);
    if (function->source && !function->received.type) {
        record_probe(invocation, timing, &receive);
        return;
    }
    if (transfer_has_partner(&receive))
        polls_were_for(timing->call, exchange_of(&receive, 0));
    struct transfer *chief = transfer_has_partner(&receive) || !function->peer ? &receive : &send;
    if (transfer_has_partner(&send) && (!function->request || chief != &send))
        message_passes(timing->call, SENT, &send.envelope);
    if (function->request) {
        transfer_post(timing->call, handle_in(invocation, function->request), chief);
        record_alone(timing, chief, XF_READY);
        return;
    }
    if (transfer_has_partner(&receive)) {
        transfer_resolve(&receive, (const void *)argument(invocation, function->status));
        message_passes(timing->call, RECEIVED, &receive.envelope);
    }
    if (transfer_has_partner(&send) && transfer_has_partner(&receive) && timing_counts(timing))
        record_both(timing, &send, &receive);
    else
        record_alone(timing, chief, function->is_buffered ? XF_READY : 0);
}

int run_transfer(struct invocation *invocation) {
    struct function *function = invocation->function;
    status_room status;
    provide_status(invocation, function->status, status);
    struct timing timing = timing_begin(&function->wrapped, invocation->cfa, sort_of(function));
    int error = proceed(invocation);
    allow_repeats(invocation, timing.call);
    call_stop_clock(timing.call);
    if (!error && function->rule && timing.call.node)
        post_messages(invocation, &(struct outbox){.call = timing.call.node});
    if (!error && has_transfers(function, timing))
        transfers_record(invocation, timing);
    call_leave(timing.call);
    return error;
}

// The probe that matched the message has done the waiting.
int run_matched(struct invocation *invocation) {
    struct function *function = invocation->function;
    const void *handle = (const void *)argument(invocation, function->matched);
    struct transfer receive = {0};
    if (mpi.is_understood && handle) {
        pending_get(handle, 1, &receive);
        pending_end(handle_at(handle, 0), 0);
    }
    struct timing timing = timing_begin(&function->wrapped, invocation->cfa, FREQUENT_MESSAGE);
    int error = proceed(invocation);
    call_stop_clock(timing.call);
    if (mpi.is_understood && !error) {
        if (function->request)
            pending_put(timing.call, handle_in(invocation, function->request), &receive);
        else if (transfer_has_partner(&receive))
            message_passes(timing.call, RECEIVED, &receive.envelope);
        record_alone(&timing, &receive, XF_READY);
    }
    call_leave(timing.call);
    return error;
}
