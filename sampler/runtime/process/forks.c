#include "process/forks.h"

#include <string.h>

#include "base/own_stack.h"
#include "control/control.h"
#include "control/raw_file.h"
#include "control/usage.h"
#include "job/settings.h"
#include "process/heirs.h"
#include "process/module_scan.h"
#include "process/thread_life.h"
#include "sample/brief.h"
#include "store/backing.h"
#include "store/metadata.h"
#include "trace/region.h"
#include "trace/trace.h"
#include "unwind/generated.h"
#include "wrap/files.h"

unsigned pat_fork_count;

static bool is_started;
static signal_mask signals_before_fork;

// glibc's lock on its list of streams. It is recursive.
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);
static bool fork_holds_streams;

// A fork of a large process takes longer than a period, and would start over at each signal.
static void prepare(bool holds_streams) {
    // The child will need the experiment directory.
    if (process_is_first())
        raw_file_attach();
    if (holds_streams)
        _IO_list_lock();
    signal_mask signals = block_all_signals();
    lock_take(&threads_lock);
    heirs_before_fork();
    control_before_fork();
    generated_before_fork();
    lock_take(&regions_lock);
    lock_take(&files_lock);
    lock_take(&modules_lock);
    lock_take(&metadata_lock);
    lock_take(&space_lock);
    signals_before_fork = signals;
    fork_holds_streams = holds_streams;
}

// fork takes the lock on streams next, and a thread that holds it to flush them all may need the runtime's locks.
// With one thread it does not, so that a signal handler may fork in the middle of stdio.
static void before_fork(void) {
    if (is_started)
        prepare(threads_are_several());
}

bool fork_prepare(void) {
    if (!is_started || !store_is_own())
        return false;
    prepare(false);
    return true;
}

static void release_locks(void) {
    lock_release(&space_lock);
    lock_release(&metadata_lock);
    lock_release(&modules_lock);
    lock_release(&files_lock);
    lock_release(&regions_lock);
    lock_release(&threads_lock);
}

void fork_resume_parent(void) {
    if (!is_started)
        return;
    signal_mask signals = signals_before_fork;
    bool holds_streams = fork_holds_streams;
    heirs_after_fork();
    release_locks();
    if (holds_streams)
        _IO_list_unlock();
    restore_signals(signals);
}

static void restart(void *unused) {
    (void)unused;
    if (fork_holds_streams)
        _IO_list_resetlock();
    release_locks();
    own_stack_user = 0;
    if (current_thread)
        trace_leave_parent(current_thread);
    if (metadata_restart()) {
        backing_forget();
        store->pid = (uint32_t)SYSTEM(getpid, 0);
        store->flags = (store->flags | XF_CHILD) & ~(uint32_t)XF_WHOLE;
        store->ending = XF_UNFINISHED; // the parent may have exited by now
        memset(store->losses, 0, sizeof store->losses);
        usage_start();
        control_restart();
        modules_after_fork();
        generated_after_fork();
        threads_restart();
    } else {
        process_is_measured = false;
        current_thread = NULL;
    }
    // The child's calls must be kept even if it never runs long enough for a sample.
    if (settings.tracing)
        raw_file_attach();
    brief_start();
}

// The child of clone may have a very small stack.
void fork_resume_child(void) {
    pat_fork_count++;
    if (!is_started)
        return;
    on_own_stack_in_handler(restart, NULL);
    trace_place_inherited_calls(current_thread);
    restore_signals(signals_before_fork);
}

void forks_start(void) {
    is_started = true;
    pthread_atfork(before_fork, fork_resume_parent, fork_resume_child);
}

void forks_stop(void) {
    is_started = false;
}
