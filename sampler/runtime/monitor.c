// A site preloads the runtime under a second name, libpat-monitor.so. The name alone turns the mode
// on, so no variable of the site's overrides those of a user's own profile, and no variable of the
// user's makes every command of a job write an experiment. cmd/internal/jobs ends a monitored step.
#include "monitor.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "directory.h"
#include "facts.h"
#include "lineage.h"
#include "modules.h"
#include "settings.h"
#include "system.h"
#include "text.h"

#define SPOOL "/.pat-spool-"
#define SEPARATORS ", \t\r\n"

enum { LEAST_FREE_BYTES = 16 << 20 };

// What only starts other programs, builds them, or moves files.
static const char never_measured[] =
    "sh bash dash zsh ksh* mksh csh tcsh fish busybox tclsh* lua* env time timeout nice nohup stdbuf setsid taskset "
    "numactl hwloc-bind xargs flock sleep watch tee tmux screen su sudo "
    "srun sbatch salloc sattach scancel scontrol squeue sinfo sacct sstat sbcast slurm* mpirun* mpiexec* orterun orted "
    "prte* hydra_* aprun palsd flux* apptainer singularity starter* ssh* scp sftp rsync "
    "make gmake cmake ctest ninja git git-* go ccache cc c++ cpp gcc* g++* gfortran* x86_64-* cc1* f951 lto* "
    "collect2 as ar ld ld.* lld mold clang* flang* icc icpc icx icpx ifort ifx nvcc nvc nvc++ nvfortran opal_wrapper "
    "cat cp mv rm ln ls mkdir rmdir mktemp touch chmod stat date hostname uname id whoami nproc grep sed find tar "
    "basename dirname readlink realpath head tail cut tr wc seq expr echo printf test true false "
    "gdb* lldb* strace ltrace perf valgrind* memcheck-* pat-* pat_*";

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

static bool variable_is(const char *name, const char *word) {
    const char *value = environment(name);
    if (!value)
        return false;
    value += strspn(value, SEPARATORS);
    return strncasecmp(value, word, text_length(word)) == 0 && strcspn(value, SEPARATORS) == text_length(word);
}

// Even one call of fnmatch shows in a short command, so what comes before a wildcard is compared here.
static bool may_match(const char *pattern, const char *name) {
    while (*name && *name == *pattern)
        name++, pattern++;
    return !*name || strchr("*?[\\", *pattern);
}

static bool is_listed(const char *patterns, const char *name) {
    while (patterns && *(patterns += strspn(patterns, SEPARATORS))) {
        char pattern[NAME_MAX + 1];
        size_t length = strcspn(patterns, SEPARATORS);
        if (may_match(patterns, name) && FORMAT(pattern, "%.*s", (int)length, patterns) &&
            fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length;
    }
    return false;
}

// A script goes by its interpreter, though a site may list it by its own name too.
static bool is_skipped(void) {
    const char *listed = environment("PAT_RT_MONITOR_SKIP");
    return is_listed(never_measured, base_name(executable)) || is_listed(listed, base_name(executable)) ||
           is_listed(listed, base_name((const char *)getauxval(AT_EXECFN)));
}

bool monitor_lets_pass(void) {
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    bool is_unasked =
        strstr(preloaded, "libpat-monitor.so") && !strstr(preloaded, "libpat.so") && !modules_program_is_instrumented();
    is_on = is_unasked || variable_is("PAT_RT_EXPERIMENT", "monitor");
    if (!is_on)
        return false;
    SYSTEM(readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof executable - 1);
    struct lineage lineage;
    if (lineage_read(&lineage)) {
        // What a user's own profile starts is no step of its own.
        if (!monitor_is_spool(lineage.directory))
            return true;
        // Whatever a measured process turns into has to end its step.
        if (lineage.first_pid == (uint64_t)SYSTEM(getpid, 0))
            return false;
    }
    return variable_is("PAT_RT_MONITOR", "0") || variable_is("PAT_RT_MONITOR", "off") || is_skipped();
}

static void note(const char *name, const char *value) {
    char assignment[PATH_MAX];
    if (value && FORMAT(assignment, "%s=%s", name, value))
        facts_add_text(XF_TEXT_SETTING, assignment);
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
    size_t length = text_length(job_log);
    format(job_log + length, sizeof job_log - length, "%s%s", length ? "/" : "", log);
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
    if (*job_log)
        SYSTEM(mkdirat, AT_FDCWD, job_log, 0755);
    if (!make_private_folder(job_log, path) && !make_private_folder(temporary_folder, path) &&
        !make_private_folder("/tmp", path))
        return false;
    // The epilog finds a job's steps by the first number.
    size_t length = text_length(path);
    format(path + length, sizeof path - length, "/%lu-%lx", slurm_job, text_hash(launch->job, base_name(executable)));
    directory_prefer(path);
    return true;
}
