#include "process/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/text.h"
#include "control/control.h"
#include "control/energy.h"
#include "control/raw_file.h"
#include "control/usage.h"
#include "control/window.h"
#include "job/job.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "process/finish.h"
#include "process/module_scan.h"
#include "process/restart.h"
#include "process/thread_life.h"
#include "signal/crash.h"
#include "signal/signals.h"
#include "store/backing.h"
#include "store/message.h"
#include "store/metadata.h"
#include "thread/thread.h"
#include "trace/region.h"
#include "trace/trace.h"
#include "wrap/files.h"
#include "wrap/libraries.h"
#include "wrap/openmp.h"
#include "wrap/streams.h"

unsigned pat_fork_count;

static bool has_started;
static bool has_withdrawn;
static signal_mask signals_before_fork;

// glibc's lock on its list of streams. It is recursive.
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);
static bool fork_holds_streams;

// A fork of a large process takes longer than a period, and would start over at each signal.
static void before_fork(void) {
    if (has_withdrawn)
        return;
    // The child will need the experiment directory.
    if (process_is_first())
        raw_file_attach();
    // fork takes this next, and a thread that holds it to flush every stream may need the locks below.
    // With one thread it does not, so that a signal handler may fork in the middle of stdio.
    bool holds_streams = threads_are_several();
    if (holds_streams)
        _IO_list_lock();
    signal_mask signals = block_all_signals();
    lock_take(&threads_lock);
    control_before_fork();
    lock_take(&regions_lock);
    lock_take(&files_lock);
    lock_take(&metadata_lock);
    lock_take(&space_lock);
    signals_before_fork = signals;
    fork_holds_streams = holds_streams;
}

static void release_locks(void) {
    lock_release(&space_lock);
    lock_release(&metadata_lock);
    lock_release(&files_lock);
    lock_release(&regions_lock);
    lock_release(&threads_lock);
}

static void after_fork_in_parent(void) {
    if (has_withdrawn)
        return;
    signal_mask signals = signals_before_fork;
    bool holds_streams = fork_holds_streams;
    release_locks();
    if (holds_streams)
        _IO_list_unlock();
    restore_signals(signals);
}

static void after_fork_in_child(void) {
    pat_fork_count++;
    if (has_withdrawn)
        return;
    if (fork_holds_streams)
        _IO_list_resetlock();
    release_locks();
    if (current_thread)
        trace_leave_parent(current_thread);
    if (metadata_restart()) {
        backing_forget();
        store->pid = (uint32_t)SYSTEM(getpid, 0);
        store->flags |= XF_CHILD;
        store->ending = XF_UNFINISHED; // the parent may have exited by now
        memset(store->losses, 0, sizeof store->losses);
        usage_start();
        control_restart();
        modules_after_fork();
        threads_restart();
    } else {
        process_is_measured = false;
        current_thread = NULL;
    }
    // The child's calls must be kept even if it never runs long enough for a sample.
    if (settings.tracing)
        raw_file_attach();
    restore_signals(signals_before_fork);
}

static void describe(const char *launcher) {
    store->vector_bits = cpu_vector_bits();
    store->interval_ns = settings.interval_ns;
    struct utsname system = {0};
    SYSTEM(uname, &system);
    metadata_add_text(XF_TEXT_HOST, system.nodename);
    uint32_t model[CPU_MODEL_SIZE / 4] = {0};
    if (!monitor_is_on())
        cpu_model(model);
    metadata_add_text(XF_TEXT_CPU, (const char *)model);
    if (launcher)
        metadata_add_text(XF_TEXT_LAUNCHER, launcher);
    settings_record();
    modules_scan();
    const struct module *executable = module_at(getauxval(AT_ENTRY));
    if (executable)
        metadata_add_text(XF_TEXT_PROGRAM, executable->record->path);
}

// Their time would pass for the program's: the daemon that Open MPI starts for a program that is run without mpirun,
// and Pat's converter, which "go install" links dynamically.
static bool is_bystander(void) {
    const char *name = base_name((const char *)getauxval(AT_EXECFN));
    return text_equal(name, "orted") || text_equal(name, "prte") || text_equal(name, "pat-report");
}

static void start(void) {
    if (monitor_lets_pass())
        return;
    restart_if_mpi_is_unwrapped();
    job_identify();
    if (origin.is_inherited && is_bystander())
        return;
    messages_start(origin.launch.rank, monitor_is_on());
    bool speaks = !origin.is_inherited && origin.launch.rank == 0;
    if (!store_open()) {
        warn("there is no memory for the measurements, so nothing is measured");
        return;
    }
    settings_read(speaks);
    if (!setting_lists(SETTING_GROUPS, "mpi"))
        keep_mpi_wrappers_from_children();
    if (!job_join())
        return;
    describe(origin.launch.launcher);
    events_choose(speaks);
    if (monitor_is_on())
        monitor_start();
    else
        energy_start();
    usage_start();
    process_is_measured = true;
    if (!job_can_wait_for_raw_file() && !raw_file_attach_at_start(signals_start))
        return;
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    finish_at_exit();
    signals_start();
    if (!monitor_is_on())
        crash_start();
    streams_start();
    libraries_redirect_calls();
    threads_start();
    control_start();
}

void process_withdraw(const char *reason) {
    if (!process_is_measured || !store_is_own())
        return;
    if (process_is_first() && !job_is_too_short())
        warn("the program %s, so it is measured only up to here", reason);
    signal_mask signals = block_all_signals();
    finish_early();
    threads_withdraw();
    modules_each(trace_unbind);
    backing_abandon();
    process_is_measured = false;
    has_withdrawn = true;
    restore_signals(signals);
    signals_stop();
}

// With two installations of the runtime in one process, the first in the search order does the work.
EXPORT const char pat_runtime_marker;
static const char own_marker __attribute__((alias("pat_runtime_marker")));

bool process_start(void) {
    // The environment is not there until libc has been initialised.
    if (has_started || !environ)
        return has_started;
    has_started = true;
    int saved_errno = errno;
    find_next_definitions();
    openmp_start();
    if (dlsym(RTLD_DEFAULT, "pat_runtime_marker") == &own_marker)
        start();
    errno = saved_errno;
    return true;
}
