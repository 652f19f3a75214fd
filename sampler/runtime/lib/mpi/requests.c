// A persistent request is described once and sent at each start, so its messages count under MPI_Start.
#include <stdlib.h>

#include "collectives.h"

struct plan {
    struct entry entry; // its annex is the list of messages
    size_t count;
};

// The plan is made even while nothing is recorded, since the starts may be.
int run_plan(struct invocation *invocation) {
    struct call call = begin(invocation);
    int error = proceed(invocation);
    call_stop_clock(call);
    struct outbox outbox = {0};
    if (!error)
        post_messages(invocation, &outbox);
    word request = 0;
    if (!error && mpi.is_understood) {
        request = handle_at((const void *)argument(invocation, invocation->function->arity), 0);
        struct transfer transfer = transfer_of(invocation, invocation->function->source ? RECEIVES : SENDS);
        if (transfer.direction == NOT_A_MESSAGE)
            transfer = collective_of_outbox(invocation, &outbox);
        transfer.is_persistent = true;
        transfer.is_active = false;
        pending_put(call, request, &transfer);
    }
    struct plan *plan = outbox.count ? malloc(sizeof *plan) : NULL;
    if (plan) {
        *plan = (struct plan){{.kind = REQUEST, .handle = request, .annex = outbox.listed}, outbox.count};
        handles_add(&plan->entry);
    } else {
        free(outbox.listed);
    }
    call_leave(call);
    return error;
}

struct start {
    struct plan *plan;
    struct transfer transfer;
};

static void note_start(struct call call, struct start *start, word request, bool has_started) {
    struct plan *plan = start->plan;
    if (plan) {
        for (size_t i = 0; call.node && has_started && i < plan->count; i++)
            record_message(call.node, ((const struct message *)plan->entry.annex)[i]);
        plan->entry.handle = request;
        handles_add(&plan->entry);
    }
    start->transfer.is_active = true;
    start->transfer.envelope.request = 0;
    if (has_started)
        transfer_post(call, request, &start->transfer);
}

// Open MPI may give a request a new handle as it starts, so the plans are taken out, and put back afterwards.
int run_start(struct invocation *invocation) {
    enum { FEW = 8 };
    unsigned arity = invocation->function->arity;
    int count = arity == 1 ? 1 : (int)argument(invocation, 1);
    const char *requests = (const char *)argument(invocation, arity);
    struct start few[FEW];
    struct start *starts = NULL;
    if (mpi.is_understood && requests)
        starts = count <= FEW ? few : malloc((size_t)count * sizeof *starts);
    for (int i = 0; starts && i < count; i++) {
        starts[i].plan = (struct plan *)handles_remove(REQUEST, handle_at(requests, i));
        pending_get(requests + (size_t)i * mpi.abi.handle_size, 1, &starts[i].transfer);
        pending_end(handle_at(requests, i), 0);
    }

    struct timing timing = timing_begin(&invocation->function->wrapped, invocation->cfa, FREQUENT_MESSAGE);
    int error = proceed(invocation);
    call_stop_clock(timing.call);
    bool has_messages = false;
    for (int i = 0; starts && i < count; i++) {
        note_start(timing.call, &starts[i], handle_at(requests, i), !error);
        has_messages |= transfer_has_partner(&starts[i].transfer);
    }
    if (timing_counts(&timing))
        record_exchange(&timing, (struct exchange){NO_PEER, has_messages ? XF_READY : XF_NO_MESSAGE, 0}, 1);
    if (starts != few)
        free(starts);
    call_leave(timing.call);
    return error;
}
