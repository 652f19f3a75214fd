#include "base/programs.h"

#include <fcntl.h>
#include <linux/limits.h>

#include "base/system.h"
#include "base/text.h"

#define SHELLS "sh bash dash zsh ksh* mksh csh tcsh fish busybox tclsh* lua* "
#define DEBUGGERS "gdb* lldb* "
#define DAEMONS "slurm* orted prte* hydra_* palsd flux* "
#define LAUNCHERS "srun mpirun* mpiexec* orterun prte prterun prun aprun flux "

// What only starts other programs, builds them, or moves files.
static const char never_measured[] = SHELLS DEBUGGERS DAEMONS LAUNCHERS
    "env time timeout nice nohup stdbuf setsid taskset numactl hwloc-bind xargs flock sleep watch tee tmux screen su "
    "sudo sbatch salloc sattach scancel scontrol squeue sinfo sacct sstat sbcast "
    "apptainer singularity starter* ssh* scp sftp rsync "
    "make gmake cmake ctest ninja git git-* go ccache cc c++ cpp gcc* g++* gfortran* x86_64-* aarch64-* cc1* f951 lto* "
    "collect2 as ar ld ld.* lld mold clang* flang* icc icpc icx icpx ifort ifx nvcc nvc nvc++ nvfortran opal_wrapper "
    "cat cp mv rm ln ls mkdir rmdir mktemp touch chmod stat date hostname uname id whoami nproc grep sed find tar "
    "basename dirname readlink realpath head tail cut tr wc seq expr echo printf test true false "
    "strace ltrace perf valgrind* memcheck-* pat-* pat_*";

static bool ends_word(char character) {
    return character == ',' || (unsigned char)character <= ' ';
}

// Returns what follows the pattern's first element if that takes the character, else NULL.
static const char *take(const char *pattern, char character) {
    if (*pattern == '[') {
        bool is_negated = pattern[1] == '!' || pattern[1] == '^';
        bool is_member = false;
        const char *at = pattern + 1 + is_negated;
        for (const char *first = at; !ends_word(*at) && (*at != ']' || at == first); at++) {
            char low = *at;
            if (at[1] == '-' && at[2] != ']' && !ends_word(at[2]))
                at += 2;
            is_member |= low <= character && character <= *at;
        }
        if (*at == ']')
            return is_member != is_negated ? at + 1 : NULL;
    }
    if (*pattern == '?')
        return pattern + 1;
    pattern += *pattern == '\\' && !ends_word(pattern[1]);
    return !ends_word(*pattern) && *pattern == character ? pattern + 1 : NULL;
}

// A shell's pattern, up to the end of its word.
static bool matches(const char *pattern, const char *name) {
    for (; pattern && *pattern != '*'; pattern = take(pattern, *name++))
        if (!*name)
            return ends_word(*pattern);
    return pattern && (matches(pattern + 1, name) || (*name && matches(pattern, name + 1)));
}

static bool is_listed(const char *patterns, const char *path) {
    const char *name = base_name(path);
    for (const char *at = patterns; at && *at; at++)
        if (!ends_word(*at) && (at == patterns || ends_word(at[-1])) && matches(at, name))
            return true;
    return false;
}

bool program_runs_scripts(const char *executable) {
    return is_listed(SHELLS "python* perl* ruby* julia R node", executable);
}

bool program_is_debugger(const char *executable) {
    return is_listed(DEBUGGERS, executable);
}

bool program_starts_tasks(const char *executable) {
    return is_listed(DAEMONS, executable);
}

bool program_relays_output(const char *executable) {
    return is_listed(LAUNCHERS, executable);
}

bool variable_is(const char *name, const char *word) {
    const char *value = environment(name) ?: "";
    while (*value && ends_word(*value))
        value++;
    while (*word && (*value | ' ') == *word)
        value++, word++;
    return !*word && ends_word(*value);
}

bool program_is_skipped(const char *executable, const char *started_as) {
    const char *listed = environment("PAT_RT_MONITOR_SKIP");
    return variable_is("PAT_RT_MONITOR", "0") || variable_is("PAT_RT_MONITOR", "off") ||
           is_listed(never_measured, executable) || is_listed(listed, executable) || is_listed(listed, started_as);
}

bool process_runs(uint64_t pid, bool (*is_of_kind)(const char *executable)) {
    char path[64];
    char executable[PATH_MAX];
    FORMAT(path, "/proc/%lu/exe", pid);
    long length = SYSTEM(readlinkat, AT_FDCWD, path, executable, sizeof executable - 1);
    executable[length < 0 ? 0 : length] = '\0';
    return is_of_kind(executable);
}
