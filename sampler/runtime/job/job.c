#include "job/job.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/interpose.h"
#include "base/system.h"
#include "base/text.h"
#include "job/directory.h"
#include "job/lineage.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "store/backing.h"
#include "store/message.h"
#include "store/store.h"

struct origin origin;
static struct lineage lineage;
static uint64_t least_duration_ns;
static char raw_file[PATH_MAX];

void job_identify(void) {
    origin.is_inherited = lineage_read(&lineage) && monitor_is_spool(lineage.directory) == monitor_is_on();
    origin.launch = origin.is_inherited ? (struct launch){.rank = (unsigned)lineage.rank} : launch_identify();
}

static uint64_t own_job(void) {
    struct utsname system = {0};
    SYSTEM(uname, &system);
    return mix(text_hash((uint64_t)SYSTEM(getpid, 0), system.nodename), clock_ns(CLOCK_REALTIME));
}

static uint64_t job_of_lost_rank(const struct launch *launch) {
    const char *name = setting_text(SETTING_EXPDIR_NAME);
    settings.converts = false;
    if (launch->rank == 0 && !name)
        warn("the ranks cannot tell their job under this launcher, so each writes a directory of its own. Set "
             "PAT_RT_EXPDIR_NAME to a new name for each run, and they share it");
    return name ? text_hash(launch->size, name) : own_job();
}

// A few files do no harm. A monitored step's are on the node. Only files of their own keep apart two runs that have
// no more than a name to go by.
static bool shares_file(const struct launch *launch) {
    const char *digits = setting_text(SETTING_EXPFILE_MAX);
    uint64_t ranks = launch->size ?: launch->rank + 1ull;
    return *digits != '-' && ranks > take_number(&digits) && launch->size != 1 && launch->job && !monitor_is_on();
}

static bool begin_experiment(struct launch *launch) {
    launch->shares_file = shares_file(launch);
    // Of monitored ranks that cannot tell their job, one stands for all.
    if (monitor_is_on() && !launch->job && launch->rank > 0)
        return false;
    if (launch->size == 1 || (monitor_is_on() && !launch->job)) {
        launch->job = own_job();
        launch->is_on_one_node = true;
    } else if (!launch->job) {
        launch->job = job_of_lost_rank(launch);
    }
    // Runs that record different ranks leave no raw file in each other's way.
    if (setting_text(SETTING_EXPFILE_PES))
        launch->job = text_hash(launch->job, setting_text(SETTING_EXPFILE_PES));
    lineage =
        (struct lineage){launch->job, launch->rank, launch->size, (uint64_t)SYSTEM(getpid, 0), experiment_directory};
    lineage_start();
    if (!settings_select_rank(launch->rank)) {
        lineage_pass_on(&lineage);
        return false;
    }
    directory_choose(launch);
    if (monitor_is_on() || (launch->size == 1 && !NEXT_NAMED("PMPI_Init")))
        least_duration_ns = (uint64_t)setting_number(SETTING_MIN_TIME);
    forget_failed_look_up();
    return true;
}

bool job_join(void) {
    if (origin.is_inherited) {
        FORMAT(experiment_directory, "%s", lineage.directory);
        directory_inherit(lineage.job, (unsigned)lineage.rank, (unsigned)lineage.size);
    }
    if (origin.is_inherited ? !*experiment_directory : !begin_experiment(&origin.launch))
        return false;
    store->job = lineage.job;
    store->pe = (uint32_t)lineage.rank;
    store->pe_count = (uint32_t)lineage.size;
    store->pid = (uint32_t)SYSTEM(getpid, 0);
    store->flags = (store->pid == lineage.first_pid ? 0 : XF_CHILD) | (settings.tracing ? XF_TRACED : 0);
    return true;
}

bool job_can_wait_for_raw_file(void) {
    if (!process_is_first())
        return !settings.tracing;
    // Under pat-run this may be a shell, which copies its environment before the directory would be in it.
    return job_is_too_short() && (monitor_is_on() || !strstr(environment("LD_PRELOAD") ?: "", "libpat.so"));
}

bool job_attach_raw_file(void (*guard_faults)(void)) {
    // A child says nothing of a directory that is gone: its parent does.
    if (origin.is_inherited || !process_is_first())
        return (!monitor_is_on() || process_is_first() || monitor_admit_child()) &&
               directory_add_process(raw_file) == 0 && backing_attach(raw_file, guard_faults);
    if (monitor_is_on() && !monitor_choose_directory(&origin.launch))
        return false;
    if (guard_faults && origin.launch.shares_file) { // entering maps the node's file
        guard_faults();
        guard_faults = NULL;
    }
    bool is_attached = directory_enter(&origin.launch, raw_file) && backing_attach(raw_file, guard_faults);
    if (!is_attached)
        experiment_directory[0] = '\0';
    lineage_pass_on(&lineage);
    return is_attached;
}

bool job_is_too_short(void) {
    // Monitoring passes over what only waits. A rank that has joined the others cannot take their directory away.
    uint64_t duration_ns = monitor_is_on() ? store->user_ns + store->system_ns : store->elapsed_ns;
    bool is_alone = store->pe_count == 1 || (monitor_is_on() && !backing_is_attached());
    return process_is_first() && is_alone && duration_ns < least_duration_ns;
}
