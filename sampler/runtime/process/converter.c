#include "process/converter.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interpose.h"
#include "job/command.h"
#include "job/directory.h"
#include "job/job_stderr.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "process/thread_life.h"
#include "signal/signals.h"
#include "store/message.h"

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

void converter_run(int status) {
    if (settings.converts && !commands_are_linked()) {
        announce();
        say("Run pat-report on that directory.");
    } else if (settings.converts && converter_has_room()) {
        convert(status);
    } else {
        announce();
        if (settings.converts)
            warn("the data is kept but not yet converted; run pat-report on that directory, with a higher ulimit -v");
    }
}

void converter_put_off(void) {
    say("The run goes on in a child process. Its experiment data directory:");
    say("%s", experiment_directory);
}
