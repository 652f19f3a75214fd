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
#include "job/job.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "process/finish.h"
#include "process/forks.h"
#include "process/module_scan.h"
#include "process/restart.h"
#include "process/thread_create.h"
#include "process/thread_life.h"
#include "sample/brief.h"
#include "signal/crash.h"
#include "signal/signals.h"
#include "store/backing.h"
#include "store/message.h"
#include "store/metadata.h"
#include "thread/thread.h"
#include "trace/trace.h"
#include "unwind/generated.h"
#include "wrap/libraries.h"
#include "wrap/notifications.h"
#include "wrap/openmp.h"
#include "wrap/streams.h"

static bool has_started;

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
    metadata_add_text(XF_TEXT_ARCHITECTURE, CPU_ARCHITECTURE);
    char page_bytes[16];
    if (MEMORY_PAGE != SMALLEST_PAGE && FORMAT(page_bytes, "%lu", (unsigned long)MEMORY_PAGE))
        metadata_add_text(XF_TEXT_PAGE_BYTES, page_bytes);
    if (launcher)
        metadata_add_text(XF_TEXT_LAUNCHER, launcher);
    settings_record();
    modules_scan();
    generated_start();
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
    forks_start();
    finish_at_exit();
    signals_start();
    if (!monitor_is_on())
        crash_start();
    streams_start();
    libraries_redirect_calls();
    threads_start();
    usage_follow_window(true); // the runtime's own start is in no thread's time
    notifications_start(thread_adopt);
    control_start();
    brief_start();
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
    forks_stop();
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
    cpu_start();
    find_next_definitions();
    openmp_start();
    if (dlsym(RTLD_DEFAULT, "pat_runtime_marker") == &own_marker)
        start();
    errno = saved_errno;
    return true;
}
