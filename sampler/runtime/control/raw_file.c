#include "control/raw_file.h"

#include "base/own_stack.h"
#include "control/control.h"
#include "control/usage.h"
#include "control/window.h"
#include "job/job.h"
#include "store/backing.h"

static void attach(void *guard_faults) {
    if (!backing_is_attached() && !job_attach_raw_file(guard_faults)) {
        process_is_measured = false;
        store->control = XF_STOPPED;
    }
    control_listen();
}

bool raw_file_attach_at_start(void (*guard_faults)(void)) {
    on_own_stack(attach, guard_faults);
    return process_is_measured;
}

bool raw_file_attach(void) {
    if (backing_is_attached() || !process_is_measured)
        return process_is_measured;
    if (!window_is_open() && store->control >= XF_STOPPED && !process_is_first())
        return false;
    return raw_file_attach_at_start(NULL);
}

void raw_file_flush(void) {
    // A handler that ends the process would wait for ever for the copy that it had interrupted.
    signal_mask signals = block_all_signals();
    usage_renew_all();
    if (!job_is_too_short() && raw_file_attach())
        backing_flush();
    restore_signals(signals);
}
