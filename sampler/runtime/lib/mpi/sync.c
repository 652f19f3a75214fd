#include "sync.h"

#include <errno.h>

#include "envelope.h"
#include "exchange.h"
#include "messages.h"
#include "process/rank.h"
#include "signal/signals.h"

bool sync_is_asked;
static bool is_agreed;

// Every rank must add the same barriers, whether it is recording at the moment or not. So this does
// not rely on the recorder's guard to tell the program's calls from those that MPI makes itself.
static THREAD_LOCAL struct {
    const uintptr_t *cfa;
    uintptr_t return_address;
} outermost;

int run_with_barrier(struct invocation *invocation) {
    struct function *function = invocation->function;
    const uintptr_t *cfa = invocation->cfa;
    // An exception may have left outermost behind, but then that wrapper's frame is gone.
    if (cfa < outermost.cfa && outermost.cfa[-1] == outermost.return_address)
        return function->run(invocation);
    outermost.cfa = cfa;
    outermost.return_address = cfa[-1];
    struct communicator *comm = is_agreed && function->wait ? communicator_of(invocation) : NULL;
    if (comm && !comm->is_inter && communicator_is_within_world(comm)) {
        struct call wait = call_begin(function->wait, invocation->cfa);
        mpi.Barrier(comm->entry.handle);
        if (is_traced(wait)) {
            struct envelope barrier = collective_of(comm, XF_Barrier);
            log_collective(wait, &barrier);
        }
        call_end(wait);
    }
    int error = function->run(invocation);
    outermost.cfa = NULL;
    return error;
}

// Without barriers, the converter finds the wait by comparing the times of a communicator's ranks.
int run_collective(struct invocation *invocation) {
    struct call call = pat_call_enter(&invocation->function->wrapped, invocation->cfa);
    int64_t ticks_before = call.node ? call.node->values[XF_TICKS] : 0;
    call_start_clock(call);
    int error = proceed(invocation);
    call_stop_clock(call);
    struct outbox outbox = {.call = call.node};
    if (call.node && !error)
        post_messages(invocation, &outbox);
    if (is_traced(call) && !error) {
        struct envelope envelope = collective_of_call(invocation, outbox.bytes);
        log_collective(call, &envelope);
    }
    struct communicator *comm = outbox.comm;
    if (comm && world && !is_agreed && !comm->is_inter && comm->size > 1) {
        struct xf_node *node = pat_call_detail(call.node, XF_COMMUNICATOR, communicator_digest(comm), XF_CALL_VALUES);
        if (node) {
            node->values[XF_CALLS]++;
            node->values[XF_TICKS] += call.node->values[XF_TICKS] - ticks_before;
        }
    }
    // With a root, a rank neither knows how much is moved nor has to wait for all the others.
    if (comm && invocation->function->communicator && !invocation->function->root)
        record_exchange(&(struct timing){call, ticks_before, FREQUENT_MESSAGE},
                        (struct exchange){NO_PEER, XF_COLLECTIVE, outbox.bytes}, 1);
    call_leave(call);
    return error;
}

// Not all start-up code survives EINTR, which an old kernel may give for the sampling signal.
static int proceed_unsampled(const struct invocation *invocation) {
    signal_mask sampling = SIGNAL_BIT(SAMPLING_SIGNAL);
    signal_mask before = 0;
    SYSTEM(rt_sigprocmask, SIG_BLOCK, &sampling, &before, sizeof sampling);
    int error = proceed(invocation);
    if (!(before & sampling))
        SYSTEM(rt_sigprocmask, SIG_UNBLOCK, &sampling, 0, sizeof sampling);
    return error;
}

int run_init(struct invocation *invocation) {
    // Another tool's MPI_Init comes back here as PMPI_Init.
    static bool has_begun;
    if (has_begun)
        return run_plain(invocation);
    has_begun = true;
    sync_is_asked = pat_rank_prepare();
    struct call call = begin(invocation);
    int error = proceed_unsampled(invocation);
    int saved_errno = errno;
    if (!error && mpi.is_understood) {
        communicator_start();
        int level = mpi.abi.thread_multiple;
        mpi.Query_thread(&level);
        mpi.is_serial = level != mpi.abi.thread_multiple && !mpi.has_sessions;
        is_agreed = world && pat_rank_join((unsigned)world->rank, (unsigned)world->size);
    }
    errno = saved_errno;
    call_end(call);
    return error;
}

int run_finalize(struct invocation *invocation) {
    int error = run_collective(invocation);
    communicator_finish();
    return error;
}

// A session has a level of threads and an error handler of its own.
int run_begin_session(struct invocation *invocation) {
    mpi.has_sessions = mpi.handles_errors = true;
    mpi.is_serial = false;
    return run_plain(invocation);
}

// MPI may free the communicators that the program has left, and give their handles to those of a later session.
int run_end_session(struct invocation *invocation) {
    handles_abandon_communicators();
    return run_plain(invocation);
}
