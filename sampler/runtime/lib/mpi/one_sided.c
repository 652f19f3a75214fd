// A transfer only starts in its own call. It ends, and waits for its target, in the call that synchronizes next.
#include "one_sided.h"

#include <stdlib.h>
#include <string.h>

#include "collectives.h"

static THREAD_LOCAL struct {
    int64_t bytes;
    int target; // as in the window, of the latest
    bool has_any, has_several_targets;
} unfinished;

int64_t one_sided_take_bytes(void) {
    int64_t bytes = unfinished.bytes;
    memset(&unfinished, 0, sizeof unfinished);
    return bytes;
}

int run_one_sided(struct invocation *invocation) {
    const struct function *function = invocation->function;
    struct call call = begin_message(&invocation->function->wrapped, invocation->cfa);
    int error = proceed(invocation);
    call_stop_clock(call);
    if (call.node && !error) {
        struct outbox outbox = {.call = call.node};
        post_messages(invocation, &outbox);
        int target = (int)argument(invocation, function->peer);
        unfinished.has_several_targets |= unfinished.has_any && unfinished.target != target;
        unfinished.bytes += outbox.bytes;
        unfinished.target = target;
        unfinished.has_any = true;
    }
    if (function->request && mpi.is_understood && !error)
        pending_end(handle_in(invocation, function->request), 0);
    call_leave(call);
    return error;
}

// Locks, unlocks and flushes.
int run_passive(struct invocation *invocation) {
    const struct function *function = invocation->function;
    struct timing timing = timing_begin(&invocation->function->wrapped, invocation->cfa, FREQUENT_MESSAGE);
    int error = proceed(invocation);
    call_stop_clock(timing.call);
    int target = unfinished.has_any && !unfinished.has_several_targets ? unfinished.target : NO_PEER;
    int64_t bytes = one_sided_take_bytes();
    struct communicator *window =
        !error && mpi.is_understood && timing_counts(&timing) ? communicator_of(invocation) : NULL;
    if (window) {
        target = function->peer ? (int)argument(invocation, function->peer) : target;
        record_exchange(&timing, (struct exchange){communicator_world_rank(window, target), XF_SENDING, bytes}, 1);
    }
    call_leave(timing.call);
    return error;
}

// The ranks of a group or of an epoch.
struct members {
    struct entry entry;
    int count;
    int ranks[];
};

static struct members *new_members(enum handle_kind kind, word handle, int count) {
    struct members *members = malloc(sizeof *members + (size_t)count * sizeof *members->ranks);
    if (members)
        *members = (struct members){{.kind = kind, .handle = handle}, count};
    return members;
}

// They are kept, since Open MPI searches the world for each.
static const struct members *members_of(word group) {
    struct members *members = (struct members *)handles_find(GROUP, group);
    int size = 0;
    if (members || mpi.Group_size(group, &size) != 0 || !(members = new_members(GROUP, group, size)))
        return members;
    word everyone = 0;
    mpi.Comm_group(mpi.abi.world, &everyone);
    for (int rank = 0; rank < size; rank++) {
        mpi.Group_translate_ranks(group, 1, &rank, everyone, &members->ranks[rank]);
        members->ranks[rank] = members->ranks[rank] < 0 ? NO_PEER : members->ranks[rank];
    }
    mpi.Group_free(&everyone);
    return (struct members *)handles_add(&members->entry);
}

// The group may be freed before the epoch ends.
static void open_epoch(enum handle_kind kind, word window, word group) {
    const struct members *members = members_of(group);
    struct members *epoch = members ? new_members(kind, window, members->count) : NULL;
    free(handles_remove(kind, window));
    if (epoch) {
        memcpy(epoch->ranks, members->ranks, (size_t)epoch->count * sizeof *epoch->ranks);
        handles_add(&epoch->entry);
    }
}

// An origin may wait for its targets' MPI_Win_post in any call of its epoch, and they wait for its MPI_Win_complete.
static void record_epoch(const struct invocation *invocation, const struct timing *timing,
                         struct communicator *window) {
    enum { POSTS, COMPLETIONS };
    enum handle_kind kind = invocation->function->epoch;
    bool opens = invocation->function->window > 1;
    if (opens)
        open_epoch(kind, window->entry.handle, handle_of(argument(invocation, 1)));
    const struct members *epoch = (struct members *)handles_find(kind, window->entry.handle);
    struct peers peers = {epoch ? epoch->count : 0, epoch ? epoch->ranks : NULL};
    uint64_t channel = communicator_identity(window);
    if (kind == EXPOSURE && opens) {
        log_signals(timing->call, SENT, channel + POSTS, peers);
    } else if (kind == EXPOSURE) {
        log_signals(timing->call, RECEIVED, channel + COMPLETIONS, peers);
        record_among(timing, peers, invocation->function->flag ? XF_READY : 0, 0);
    } else {
        log_signals(timing->call, opens ? PROBED : RECEIVED, channel + POSTS, peers);
        if (!opens)
            log_signals(timing->call, SENT, channel + COMPLETIONS, peers);
        record_among(timing, peers, XF_SENDING, one_sided_take_bytes());
    }
}

// MPI_Win_post, MPI_Win_wait and MPI_Win_test; MPI_Win_start and MPI_Win_complete.
int run_epoch(struct invocation *invocation) {
    struct function *function = invocation->function;
    struct timing timing = timing_begin(&function->wrapped, invocation->cfa, sort_of(function));
    int error = proceed(invocation);
    allow_repeats(invocation, timing.call);
    call_stop_clock(timing.call);
    bool is_followed = !error && mpi.is_understood && !is_hidden(timing.call) && communicator_has_world();
    struct communicator *window = is_followed ? communicator_of(invocation) : NULL;
    if (window && function->flag && !*(const int *)argument(invocation, function->flag)) {
        const struct members *epoch = (struct members *)handles_find(EXPOSURE, window->entry.handle);
        if (epoch)
            record_among(&timing, (struct peers){epoch->count, epoch->ranks}, XF_UNREADY, 0);
    } else if (window) {
        record_epoch(invocation, &timing, window);
    }
    call_leave(timing.call);
    return error;
}
