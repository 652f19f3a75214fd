// MPI_Wait, MPI_Test and their kin.
#include <stdlib.h>

#include "arrivals.h"
#include "collectives.h"

enum { FEW = 8 };

struct completion {
    struct invocation *invocation;
    struct timing timing;
    int count;
    word *handles; // as they were before
    struct transfer *transfers;
    struct arrivals arrivals;
};

static void *status_at(const struct completion *completion, int index) {
    const struct invocation *invocation = completion->invocation;
    return (char *)argument(invocation, invocation->function->status) + (size_t)index * mpi.abi.status_size;
}

// Gives the call to the partners of its receives; with none, of its sends; or else to its collective.
static void share(const struct completion *completion, struct exchange whole) {
    int parts[RECEIVES + 1] = {0};
    const struct transfer *collective = NULL;
    for (const struct transfer *t = completion->transfers; t < completion->transfers + completion->count; t++) {
        parts[t->direction] += t->is_active;
        collective = t->is_active && t->meeting ? t : collective;
    }
    enum direction direction = parts[RECEIVES] ? RECEIVES : SENDS;
    if (!parts[direction] && collective) {
        collective_took(&completion->timing, collective, whole.flags & (XF_READY | XF_UNREADY));
        return;
    }
    if (!timing_counts(&completion->timing))
        return;
    if (!parts[direction]) {
        record_exchange(&completion->timing, (struct exchange){NO_PEER, XF_NO_MESSAGE, 0}, 1);
        return;
    }
    const struct transfer *first = NULL;
    bool is_of_one = true;
    for (int i = 0; i < completion->count; i++) {
        const struct transfer *transfer = &completion->transfers[i];
        if (transfer->is_active && transfer->direction == direction)
            is_of_one &= (first = first ?: transfer)->envelope.peer == transfer->envelope.peer;
    }
    // A poll of very many requests would take longer to record than to make.
    enum { MOST_PARTS_OF_A_POLL = 32 };
    bool is_vague = whole.flags & XF_UNREADY && parts[direction] > MOST_PARTS_OF_A_POLL;
    whole.flags |= direction == SENDS ? XF_SENDING : 0;
    if (is_of_one || is_vague) {
        whole.peer = is_of_one ? first->envelope.peer : NO_PEER;
        record_exchange(&completion->timing, whole, 1);
        return;
    }
    for (int i = 0; i < completion->count; i++) {
        const struct transfer *transfer = &completion->transfers[i];
        whole.peer = transfer->envelope.peer;
        if (transfer->is_active && transfer->direction == direction)
            record_exchange(&completion->timing, whole, parts[direction]);
    }
}

// Returns how many requests the call has completed, and their indexes unless they are all.
static int list_completed(const struct completion *completion, const int **indexes) {
    const struct invocation *invocation = completion->invocation;
    const struct function *function = invocation->function;
    if (function->flag && !*(const int *)argument(invocation, function->flag))
        return 0;
    if (!function->index && !function->indices)
        return completion->count;
    *indexes = (const int *)argument(invocation, function->index ?: function->indices);
    int count = function->index ? **indexes >= 0 : *(const int *)argument(invocation, function->indices - 1);
    return count > 0 ? count : 0;
}

static void complete(struct completion *completion, int index, const void *status) {
    struct transfer *transfer = &completion->transfers[index];
    struct call call = completion->timing.call;
    if (completion->invocation->function->status && (timing_counts(&completion->timing) || is_traced(call)))
        transfer_resolve(transfer, status);
    if (completion->timing.sort == FREQUENT_POLL && transfer_has_partner(transfer))
        polls_were_for(call, exchange_of(transfer, 0));
    if (completion->invocation->function->only_looks)
        return;
    // A send whose handle has gone to another has been logged as complete by that one.
    bool is_news =
        pending_end(completion->handles[index], transfer->envelope.request) || transfer->direction == RECEIVES;
    if (is_news && is_traced(call) && transfer_has_partner(transfer)) {
        int is_cancelled = 0;
        if (!transfer->is_partitioned)
            mpi.Test_cancelled((word)status, &is_cancelled);
        enum passage passage = transfer->direction == SENDS ? SEND_COMPLETED : RECEIVED;
        log_message(call, is_cancelled ? CANCELLED : passage, &transfer->envelope);
    } else if (is_news && transfer->meeting) {
        collective_ends(call, transfer);
    }
}

static void conclude(struct completion *completion) {
    const struct function *function = completion->invocation->function;
    const int *indexes = NULL;
    int count = list_completed(completion, &indexes);
    struct exchange whole = {NO_PEER, !function->is_poll ? 0 : count ? XF_READY : XF_UNREADY, 0};
    for (int i = 0; i < count; i++) {
        int index = indexes ? indexes[i] : i;
        if (index < 0 || index >= completion->count)
            continue;
        struct transfer *transfer = &completion->transfers[index];
        if (transfer->is_active)
            complete(completion, index, function->status ? status_at(completion, i) : NULL);
        if (transfer_has_partner(transfer)) {
            whole.bytes += transfer->envelope.bytes;
            whole.flags |= transfer->is_scattered ? XF_SCATTERED : 0;
        }
    }
    if (indexes && count && (unsigned)indexes[0] < (unsigned)completion->count) {
        completion->transfers += indexes[0];
        completion->count = 1;
    }
    arrivals_keep_late(&completion->arrivals);
    share(completion, whole);
}

int run_completion(struct invocation *invocation) {
    struct function *function = invocation->function;
    const void *requests = (const void *)argument(invocation, function->requests);
    int count = function->requests == 1 ? 1 : (int)argument(invocation, 1);

    struct room {
        struct transfer transfer;
        word handle;
        status_room status;
    } few[FEW];
    bool is_followed = mpi.is_understood && requests && count > 0;
    struct room *room = !is_followed ? NULL : count <= FEW ? few : malloc((size_t)count * sizeof *room);
    struct completion completion = {.invocation = invocation, .count = count};
    if (room) {
        completion.transfers = (struct transfer *)room;
        completion.handles = (word *)(completion.transfers + count);
        provide_status(invocation, function->status, completion.handles + count);
        for (int i = 0; i < count; i++)
            completion.handles[i] = handle_at(requests, i);
        pending_get(requests, count, completion.transfers);
    }

    completion.timing = timing_begin(&function->wrapped, invocation->cfa, sort_of(function));
    bool is_waitall = room && count > 1 && !function->flag && !function->index && !function->indices;
    completion.arrivals = (struct arrivals){.count = count, completion.handles, completion.transfers};
    int error = is_waitall ? arrivals_wait(&completion.arrivals, invocation, &completion.timing) : proceed(invocation);
    call_stop_clock(completion.timing.call);
    allow_repeats(invocation, completion.timing.call);
    if (room && !error && !is_hidden(completion.timing.call))
        conclude(&completion);
    if (room != few)
        free(room);
    call_leave(completion.timing.call);
    return error;
}
