#include "process/finish.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/own_stack.h"
#include "control/raw_file.h"
#include "control/usage.h"
#include "job/directory.h"
#include "job/job.h"
#include "job/kept_code.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "process/converter.h"
#include "process/heirs.h"
#include "process/module_scan.h"
#include "process/thread_life.h"
#include "sample/brief.h"
#include "sample/sample.h"
#include "signal/crash.h"
#include "store/backing.h"
#include "trace/region.h"
#include "unwind/generated.h"
#include "wrap/buffers.h"

static void discard(void *unused) {
    (void)unused;
    store->control = XF_STOPPED;
    if (backing_is_attached() && backing_close())
        directory_discard();
}

struct ending {
    int status;
    bool has_heirs;
    bool was_last; // of its job
};

static bool complete_raw_file(int status) {
    if (monitor_is_on() && process_is_first())
        monitor_finish();
    if (current_thread)
        sampling_stop(current_thread);
    store->control = XF_STOPPED;
    threads_finish();
    usage_finish();
    kept_code_check();
    store->status = status;
    __atomic_store_n(&store->ending, XF_EXITED, __ATOMIC_RELEASE);
    bool is_kept = backing_close();
    if (is_kept)
        brief_give_up_file();
    return is_kept;
}

// _exit may be called on a small alternate stack, so this runs on the runtime's own.
static void close_down(void *argument) {
    struct ending *ending = argument;
    generated_finish();
    brief_finish(ending->status);
    bool is_kept = !backing_is_attached() || complete_raw_file(ending->status);
    bool ends_rank = heirs_leave() || (process_is_first() && !ending->has_heirs);
    ending->was_last = ends_rank && directory_leave() && is_kept;
    if (ending->was_last)
        converter_run(ending->status);
    else if (ending->has_heirs)
        converter_put_off();
}

static bool is_early;

static void finish(int status, bool is_orderly) {
    static bool has_finished;
    if (pat_buffers)
        pat_buffers->end(false);
    crash_at_exit();
    // A vfork child shares this memory, but is not the process that it describes.
    if (!process_is_measured || !store_is_own() || __atomic_test_and_set(&has_finished, __ATOMIC_ACQUIRE))
        return;
    usage_renew();
    if (store->control == XF_CANCELLED)
        return;
    bool has_heirs = !is_early && heirs_take_over();
    if (!has_heirs && job_is_too_short()) {
        on_own_stack(discard, NULL);
        return;
    }
    if (process_is_first() && !raw_file_attach())
        return;
    if (is_orderly && backing_is_attached())
        regions_check_closed(current_thread);
    // In a child, a thread that the fork left behind may hold the loader's lock.
    if (is_orderly && process_is_first())
        modules_scan();
    // In glibc this only flushes, as exit is about to. The program's output comes before ours.
    if (is_orderly)
        fcloseall();
    struct ending ending = {.status = is_early ? XF_UNKNOWN_STATUS : status & 0xff, .has_heirs = has_heirs};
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

void finish_abruptly(int status) {
    finish(status, false);
}

void __cxa_finalize(void *module);

static void finish_in_exit(int status, void *unused) {
    (void)unused;
    // Once it has stopped other threads, the runtime ends the process itself. So the handlers that were registered
    // before it, and belong to no library, run now. A sanitizer's sets the exit status.
    if (process_is_measured && threads_have_others())
        __cxa_finalize(NULL);
    finish(status, true);
}

static int quick_status;

static void finish_in_quick_exit(void) {
    finish(quick_status, false);
}

// Registered before the loader's own handler, these run after every destructor and handler.
void finish_at_exit(void) {
    static bool is_registered;
    if (__atomic_test_and_set(&is_registered, __ATOMIC_RELAXED))
        return;
    NEXT(on_exit)(finish_in_exit, NULL);
    at_quick_exit(finish_in_quick_exit);
}

// A library's constructor may come before the runtime's.
EXPORT int on_exit(void (*handler)(int, void *), void *argument) {
    finish_at_exit();
    return NEXT(on_exit)(handler, argument);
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
