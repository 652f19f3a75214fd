#include "unwind/python.h"

#include <signal.h>

#include "unwind/unwind.h"

const struct python_reader *python_reader;
const struct module *python_module;

void python_unwind(struct unwinder *unwinder, unsigned callers) {
    unwinder->python.count = unwinder->python.cut = 0;
    struct readable_pages *pages = unwinder->python.digested;
    unwinder->python.digested = NULL;
    if (!python_is_readable())
        return;
    // The kernel ends a process that faults with the signal blocked.
    signal_mask faults = SIGNAL_BIT(SIGSEGV), before = 0;
    SYSTEM(rt_sigprocmask, SIG_UNBLOCK, &faults, &before, sizeof faults);
    if (!python_reader->read(unwinder, callers + 1, pages))
        store_count_loss((enum xf_loss)XF_LOSS_PYTHON);
    restore_signals(before);
}
