#include "process/finish.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/own_stack.h"
#include "control/raw_file.h"
#include "control/usage.h"
#include "job/command.h"
#include "job/directory.h"
#include "job/job.h"
#include "job/job_stderr.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "process/module_scan.h"
#include "process/thread_life.h"
#include "sample/sample.h"
#include "signal/crash.h"
#include "signal/signals.h"
#include "store/backing.h"
#include "store/message.h"
#include "trace/region.h"

// A pipe, which is the standard input of a monitored step's converter. It writes there to let the program go, if the
// log does not answer: a process with a thread in such a call may be unable even to exit.
static int release_pipe[2];

static bool is_let_go(void) {
    struct pollfd end = {.fd = release_pipe[0], .events = POLLIN};
    return release_pipe[1] > STDERR_FILENO && SYSTEM(ppoll, &end, 1, &(struct timespec){0}) > 0;
}

// It speaks on its standard output. Under a tight limit on threads or memory, Go prints a trace to
// standard error that would look like the program's own crash.
static void prepare_converter(void) {
    long output = monitor_is_on() ? job_stderr_open() : STDERR_FILENO;
    if (output < 0)
        command_discard_errors();
    SYSTEM(dup3, output < 0 ? STDERR_FILENO : output, STDOUT_FILENO, 0);
    command_discard_errors();
    if (release_pipe[1] > STDERR_FILENO)
        SYSTEM(dup3, release_pipe[1], STDIN_FILENO, 0);
}

static pid_t start_converter(void) {
    // The program's handler must not hear of a child that it did not start.
    NEXT(sigaction)(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    // Where the program has closed a standard descriptor, the first pipes fill the gaps.
    while (monitor_is_on() && release_pipe[0] <= STDERR_FILENO && SYSTEM(pipe2, release_pipe, O_CLOEXEC) == 0)
        ;
    return command_start("pat-report", "--finish", experiment_directory, prepare_converter);
}

// True when the converter finished its work in time. The caller has all signals blocked.
static bool wait_for(pid_t converter) {
    const signal_mask awaited = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM);
    const struct timespec pause = {0, 5 * MILLISECOND};
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + settings.report_timeout_ns;
    int status = 0;
    while (SYSTEM(wait4, converter, &status, WNOHANG) == 0 && !is_let_go()) {
        long signal = SYSTEM(rt_sigtimedwait, &awaited, 0, &pause, sizeof awaited);
        if (signal == SIGINT || signal == SIGTERM || clock_ns(CLOCK_MONOTONIC) > deadline) {
            SYSTEM(kill, converter, SIGKILL);
            return false;
        }
    }
    return status == 0;
}

static void announce(void) {
    say("Experiment data directory written:");
    say("%s", experiment_directory);
}

// With less address space, Go cannot start.
static bool converter_has_room(void) {
    return resource_limit(RLIMIT_AS) >= 1ull << 30;
}

// The program is over, but its other threads would run on while the converter works, among objects
// that have been destroyed. So they are stopped, for good, and the process then leaves at once.
static void convert(int status) {
    signals_park_threads();
    bool has_parked = threads_interrupt_others();
    pid_t converter = start_converter();
    bool is_converted = converter > 0 && wait_for(converter);
    announce();
    if (!is_converted)
        warn("the data is kept but not yet converted; run pat-report on that directory");
    if (has_parked)
        SYSTEM(exit_group, status);
}

static void discard(void *unused) {
    (void)unused;
    store->control = XF_STOPPED;
    if (backing_is_attached() && backing_close())
        directory_discard();
}

struct ending {
    int status;
    bool was_last; // of its job
};

// _exit may be called on a small alternate stack, so this runs on the runtime's own.
static void close_down(void *argument) {
    struct ending *ending = argument;
    if (monitor_is_on() && process_is_first())
        monitor_finish();
    if (current_thread)
        sampling_stop(current_thread);
    store->control = XF_STOPPED;
    threads_finish();
    usage_finish();
    store->status = ending->status;
    __atomic_store_n(&store->ending, XF_EXITED, __ATOMIC_RELEASE);
    bool is_kept = backing_close();
    ending->was_last = process_is_first() && directory_leave() && is_kept;
    if (!ending->was_last)
        return;
    if (settings.converts && converter_has_room()) {
        convert(ending->status);
    } else {
        announce();
        if (settings.converts)
            warn("the data is kept but not yet converted; run pat-report on that directory, with a higher ulimit -v");
    }
}

static bool is_early;

static void finish(int status, bool is_orderly) {
    static bool has_finished;
    crash_at_exit();
    // A vfork child shares this memory, but is not the process that it describes.
    if (!process_is_measured || !store_is_own() || __atomic_test_and_set(&has_finished, __ATOMIC_ACQUIRE))
        return;
    usage_renew();
    if (store->control == XF_CANCELLED)
        return;
    if (job_is_too_short()) {
        on_own_stack(discard, NULL);
        return;
    }
    if (process_is_first() ? !raw_file_attach() : !backing_is_attached())
        return;
    if (is_orderly)
        regions_check_closed(current_thread);
    // In a child, a thread that the fork left behind may hold the loader's lock.
    if (is_orderly && process_is_first())
        modules_scan();
    // In glibc this only flushes, as exit is about to. The program's output comes before ours.
    if (is_orderly)
        fcloseall();
    struct ending ending = {.status = is_early ? XF_UNKNOWN_STATUS : status & 0xff};
    signal_mask signals = block_all_signals();
    on_own_stack_in_handler(close_down, &ending);
    if (!ending.was_last)
        restore_signals(signals);
}

void finish_early(void) {
    is_early = true;
    settings.converts = false;
    finish(0, false);
}

static void finish_in_exit(int status, void *unused) {
    (void)unused;
    finish(status, true);
}

static int quick_status;

static void finish_in_quick_exit(void) {
    finish(quick_status, false);
}

// Registered before the loader's own handler, these run after every destructor and handler.
void finish_at_exit(void) {
    on_exit(finish_in_exit, NULL);
    at_quick_exit(finish_in_quick_exit);
}

// Its handlers are not told the status.
EXPORT void quick_exit(int status) {
    quick_status = status;
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

EXPORT void _exit(int status) {
    finish(status, false);
    SYSTEM(exit_group, status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    _exit(status);
}
