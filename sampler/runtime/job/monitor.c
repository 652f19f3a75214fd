// A site preloads libpat-monitor.so, which brings in the runtime. Its name alone turns the mode on, so no variable of
// the site's overrides those of a user's own profile, and no variable of the user's makes every command of a job write
// an experiment. The site's log may block, so the process never touches it: cmd/internal/monitor ends a monitored step.
#include "job/monitor.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/notes.h"
#include "base/preload.h"
#include "base/programs.h"
#include "base/system.h"
#include "base/text.h"
#include "job/directory.h"
#include "job/job_stderr.h"
#include "job/lineage.h"
#include "job/settings.h"
#include "store/message.h"
#include "store/metadata.h"
#include "store/store.h"

#define SPOOL "/.pat-spool-"

enum { LEAST_FREE_BYTES = 16 << 20, MOST_CHILDREN = 1000 };

static const char *const job_variables[] = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID",        "SLURM_STEP_ID",
                                            "SLURM_JOB_ACCOUNT",  "SLURM_JOB_PARTITION", "SLURM_CPUS_PER_TASK"};

static bool is_on;
static char executable[PATH_MAX];
static char job_log[PATH_MAX];
static char temporary_folder[PATH_MAX];
static unsigned long slurm_job;

bool monitor_is_on(void) {
    return is_on;
}

bool monitor_is_spool(const char *directory) {
    return strstr(directory, SPOOL) != NULL;
}

// What the program starts may be unable to load the runtime.
static void restore_preload(void) {
    char *value = (char *)environment("LD_PRELOAD");
    const char *given = value ? text_beyond(value, END_OF_ADDED) : NULL;
    while (given && *value)
        *value++ = *given ? *given++ : '\0';
}

bool monitor_lets_pass(void) {
    restore_preload();
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    bool is_instrumented = note_of_program(NOTE_MANIFEST, NULL).content;
    bool is_unasked = strstr(preloaded, MONITOR_LIBRARY) && !strstr(preloaded, "libpat.so") && !is_instrumented;
    is_on = is_unasked || variable_is("PAT_RT_EXPERIMENT", "monitor");
    if (!is_on)
        return false;
    SYSTEM(readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof executable - 1);
    char *job_stderr = job_stderr_find(executable, !is_unasked);
    if (job_stderr)
        NEXT(putenv)(job_stderr);
    struct lineage lineage;
    if (lineage_read(&lineage)) {
        // What a user's own profile starts is no step of its own.
        if (!monitor_is_spool(lineage.directory))
            return true;
        // Whatever a measured process turns into has to end its step.
        if (lineage.first_pid == (uint64_t)SYSTEM(getpid, 0))
            return false;
    }
    return program_is_skipped(executable, (const char *)getauxval(AT_EXECFN));
}

static void note(const char *name, const char *value) {
    char assignment[PATH_MAX];
    if (value && FORMAT(assignment, "%s=%s", name, value))
        metadata_add_text(XF_TEXT_SETTING, assignment);
}

void monitor_start(void) {
    for (size_t i = 0; i < COUNT_OF(job_variables); i++)
        note(job_variables[i], environment(job_variables[i]));
    const char *job = environment("SLURM_JOB_ID") ?: "";
    slurm_job = take_number(&job);
    FORMAT(temporary_folder, "%s", environment("TMPDIR") ?: "");
    const char *log = setting_text(SETTING_JOB_LOG);
    if (!log || (*log != '/' && SYSTEM(getcwd, job_log, sizeof job_log) < 0))
        return;
    append(job_log, sizeof job_log, "%s%s", *job_log ? "/" : "", log);
    note("PAT_RT_JOB_LOG", job_log);
}

// In a folder that all share, another user may have taken the name, or could swap it for a link later.
static bool make_private_folder(const char *parent, char path[PATH_MAX]) {
    struct stat status = {0};
    struct statfs space = {0};
    if (*parent != '/' || SYSTEM(newfstatat, AT_FDCWD, parent, &status, 0) < 0 ||
        (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
        return false;
    if (SYSTEM(statfs, parent, &space) == 0 && space.f_blocks &&
        space.f_bavail * (uint64_t)space.f_bsize < LEAST_FREE_BYTES)
        return false;
    uid_t user = (uid_t)SYSTEM(geteuid, 0);
    if (!format(path, PATH_MAX, "%s" SPOOL "%u", parent, user))
        return false;
    SYSTEM(mkdirat, AT_FDCWD, path, 0700);
    return SYSTEM(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == user && !(status.st_mode & 077) && SYSTEM(faccessat, AT_FDCWD, path, W_OK) == 0;
}

bool monitor_choose_directory(const struct launch *launch) {
    static char path[PATH_MAX];
    // The epilog knows no TMPDIR, and that may lie on the log's file system.
    const char *parents[] = {*job_log ? "" : temporary_folder, "/tmp", "/dev/shm", temporary_folder};
    for (size_t i = 0; !make_private_folder(parents[i], path);)
        if (++i == COUNT_OF(parents))
            return false;
    // cmd/internal/monitor/spool.go reads this name.
    append(path, sizeof path, "/%lu-%lx-%lx%s", slurm_job, text_hash(launch->job, job_log),
           text_hash(0, base_name(executable)), launch->is_on_one_node ? "" : "-part");
    directory_prefer(path);
    return true;
}

// A file with a byte for each child that has asked.
static const char *tally_path(void) {
    static char path[PATH_MAX];
    FORMAT(path, "%s/xf-files/job-%lx/children", experiment_directory, store->job);
    return path;
}

static long children_so_far(void) {
    struct stat tally = {0};
    SYSTEM(newfstatat, AT_FDCWD, tally_path(), &tally, 0);
    return tally.st_size;
}

bool monitor_admit_child(void) {
    long earlier = children_so_far();
    if (earlier <= MOST_CHILDREN && resource_limit(RLIMIT_FSIZE) >= XF_PAGE) {
        long tally = SYSTEM(openat, AT_FDCWD, tally_path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        SYSTEM(write, tally, ".", 1);
        SYSTEM(close, tally);
    }
    return earlier < MOST_CHILDREN;
}

void monitor_finish(void) {
    if (children_so_far() > MOST_CHILDREN)
        warn("only the first %d child processes on a node were measured", MOST_CHILDREN);
}
