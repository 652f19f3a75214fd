// A persistent request is described once and sent at each start, so its messages count under MPI_Start.
#include <stdlib.h>

#include "messages.h"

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
    struct plan *plan = outbox.count ? malloc(sizeof *plan) : NULL;
    if (plan) {
        word request = handle_at((const void *)argument(invocation, invocation->function->arity), 0);
        *plan = (struct plan){{.kind = REQUEST, .handle = request, .annex = outbox.listed}, outbox.count};
        handles_add(&plan->entry);
    } else {
        free(outbox.listed);
    }
    call_leave(call);
    return error;
}

// Open MPI may give a request a new handle as it starts, so the plans are taken out, and put back afterwards.
int run_start(struct invocation *invocation) {
    enum { FEW = 64 };
    unsigned arity = invocation->function->arity;
    int count = arity == 1 ? 1 : (int)argument(invocation, 1);
    const void *requests = (const void *)argument(invocation, arity);
    struct entry *few[FEW];
    struct entry **plans = NULL;
    if (mpi.is_understood && requests)
        plans = count <= FEW ? few : malloc((size_t)count * sizeof *plans);
    for (int i = 0; plans && i < count; i++)
        plans[i] = handles_remove(REQUEST, handle_at(requests, i));

    struct call call = begin_message(&invocation->function->wrapped, invocation->cfa);
    int error = proceed(invocation);
    call_stop_clock(call);
    for (int i = 0; plans && i < count; i++) {
        struct plan *plan = (struct plan *)plans[i];
        if (!plan)
            continue;
        for (size_t j = 0; call.node && !error && j < plan->count; j++)
            record_message(call.node, ((const struct message *)plan->entry.annex)[j]);
        plan->entry.handle = handle_at(requests, i);
        handles_add(&plan->entry);
    }
    if (plans != few)
        free(plans);
    call_leave(call);
    return error;
}
