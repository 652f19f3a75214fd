#include "sync.h"

#include <errno.h>

#include "envelope.h"
#include "process/rank.h"
#include "signal/signals.h"

bool sync_is_asked;
bool sync_is_agreed;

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
    struct communicator *comm = sync_is_agreed && function->wait ? communicator_of(invocation) : NULL;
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
        sync_is_agreed = world && pat_rank_join((unsigned)world->rank, (unsigned)world->size);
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

// A session has a level of threads of its own.
int run_begin_session(struct invocation *invocation) {
    mpi.has_sessions = true;
    mpi.is_serial = false;
    return run_plain(invocation);
}

// MPI may free the communicators that the program has left, and give their handles to those of a later session.
int run_end_session(struct invocation *invocation) {
    handles_abandon_communicators();
    return run_plain(invocation);
}
