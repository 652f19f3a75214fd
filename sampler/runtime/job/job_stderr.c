// A descriptor does not tell who reads it: a rank's standard error is a pipe, and so is that of x=$(./app 2>&1). So the
// first monitored process of a job or rank names the file that it was given, and all that it starts compare theirs.
// A launcher relays its ranks' output to its own, so its ranks may name their own only if the launcher has the job's.
#include "job/job_stderr.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/programs.h"
#include "base/system.h"
#include "base/text.h"

// In place of a digest of the launch: what a launcher tells its ranks.
enum { CAPTURED, RELAYED };

// Where a shell keeps the descriptors that it has redirected for the length of a command.
enum { FIRST_SAVED = 10, LAST_SAVED = 19 };

static struct job_stderr {
    uint64_t launch;
    uint64_t holder; // a process that has the file open
    uint64_t device;
    uint64_t inode;
} job_stderr;

static uint64_t present_launch(void) {
    static const char *const names[] = {
#define LAUNCHER(name, rank, ...) rank,
#include "tables/launchers.def"
#undef LAUNCHER
        "SLURM_JOB_ID", "SLURM_STEP_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        hash = text_hash(hash, environment(names[i]) ?: "");
    return hash;
}

static bool is_job_stderr(const struct stat *file) {
    return file->st_dev == job_stderr.device && file->st_ino == job_stderr.inode;
}

// The text after a label in one of a process's files, such as status.
static const char *field(uint64_t pid, const char *file, const char *label) {
    static char text[512];
    FORMAT(text, "/proc/%lu/%s", pid, file);
    read_file(text, text, sizeof text);
    return text_beyond(text, label) ?: "";
}

static bool find_file(uint64_t pid, unsigned descriptor, struct stat *file) {
    char path[64];
    FORMAT(path, "/proc/%lu/fd/%u", pid, descriptor);
    return SYSTEM(newfstatat, AT_FDCWD, path, file, 0) == 0;
}

static unsigned flags_of(uint64_t pid, unsigned descriptor) {
    char name[32];
    FORMAT(name, "fdinfo/%u", descriptor);
    unsigned flags = 0;
    for (const char *digit = field(pid, name, "flags:\t"); *digit >= '0'; digit++)
        flags = flags * 8 + (unsigned)(*digit - '0');
    return flags;
}

// Standard error is mostly redirected last.
static void find_original(uint64_t shell, struct stat *file) {
    for (unsigned descriptor = FIRST_SAVED; descriptor <= LAST_SAVED; descriptor++) {
        unsigned flags = flags_of(shell, descriptor);
        if (flags & O_CLOEXEC && (flags & O_ACCMODE) != O_RDONLY)
            find_file(shell, descriptor, file);
    }
}

// A script that has loaded the module runs without the monitor itself, so what it has redirected is undone here.
// Whoever preloads the monitor by hand, and names a file, gets the digest there.
static void pass_unmonitored_scripts(struct stat file) {
    bool has_module = text_beyond(environment("LOADEDMODULES") ?: "", "perftools-monitor");
    for (uint64_t pid = job_stderr.holder; !S_ISCHR(file.st_mode) && (has_module || !S_ISREG(file.st_mode));) {
        const char *parent = field(pid, "status", "\nPPid:\t");
        pid = take_number(&parent);
        if (!find_file(pid, STDERR_FILENO, &file))
            return;
        bool is_script = process_runs(pid, program_runs_scripts);
        if (!is_script && (!is_job_stderr(&file) || process_runs(pid, program_starts_tasks)))
            return;
        if (is_script && S_ISREG(file.st_mode))
            find_original(pid, &file);
        job_stderr = (struct job_stderr){job_stderr.launch, pid, file.st_dev, file.st_ino};
    }
}

static bool inherit(void) {
    uint64_t *numbers[] = {&job_stderr.launch, &job_stderr.holder, &job_stderr.device, &job_stderr.inode};
    return take_numbers(environment(JOB_STDERR_VARIABLE), numbers, COUNT_OF(numbers));
}

char *job_stderr_find(const char *executable, bool is_asked) {
    static char assignment[128];
    bool is_launcher = program_relays_output(executable);
    bool is_inherited = inherit();
    if (is_inherited && (job_stderr.launch == CAPTURED || (is_launcher && job_stderr.launch == RELAYED)))
        return NULL;
    is_inherited = is_inherited && job_stderr.launch == present_launch();
    if (is_inherited && !is_launcher)
        return NULL;
    struct stat file = {0};
    SYSTEM(fstat, STDERR_FILENO, &file);
    if (!is_inherited) {
        job_stderr = (struct job_stderr){present_launch(), (uint64_t)SYSTEM(getpid, 0), file.st_dev, file.st_ino};
        if (!is_asked)
            pass_unmonitored_scripts(file);
    }
    if (is_launcher)
        job_stderr.launch = is_job_stderr(&file) || S_ISCHR(file.st_mode) ? RELAYED : CAPTURED;
    FORMAT(assignment, JOB_STDERR_VARIABLE "=%lu:%lu:%lu:%lu:", job_stderr.launch, job_stderr.holder, job_stderr.device,
           job_stderr.inode);
    return assignment;
}

long job_stderr_open(void) {
    struct stat file = {0};
    SYSTEM(fstat, STDERR_FILENO, &file);
    // No script reads a terminal or /dev/null, but a launcher may relay a terminal of its own making.
    if (is_job_stderr(&file) || (S_ISCHR(file.st_mode) && job_stderr.launch != CAPTURED))
        return STDERR_FILENO;
    for (unsigned held = STDERR_FILENO; held <= LAST_SAVED; held = held < FIRST_SAVED ? FIRST_SAVED : held + 1) {
        // What is added to a file that its holder does not append to would be written over.
        if (find_file(job_stderr.holder, held, &file) && is_job_stderr(&file) &&
            (!S_ISREG(file.st_mode) || flags_of(job_stderr.holder, held) & O_APPEND)) {
            char path[64];
            FORMAT(path, "/proc/%lu/fd/%u", job_stderr.holder, held);
            return SYSTEM(openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
        }
    }
    return -1;
}
