// A site preloads this library into every program, so it needs nothing, not even a C library: any x86-64 loader takes
// it. The runtime could not stand in its prefix, since a loader refuses to start a program when a preloaded library
// needs a symbol or a version that is not there. Where the runtime is wanted and is safe, the process starts its
// program over with the runtime preloaded too, before any constructor has run. It keeps its pid, name, descriptors and
// signals.
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <linux/limits.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/preload.h"
#include "base/programs.h"
#include "base/reexec.h"
#include "base/system.h"
#include "base/text.h"
#include "job/job_stderr.h"
#include "job/lineage.h"
#include "loaded.h"
#include "process/children.h"

#pragma weak gnu_get_libc_version
#pragma weak getauxval
#pragma weak __environ

// Only whether these are there matters.
#define PROBE extern __attribute__((weak, visibility("default"))) const char
PROBE pat_runtime_marker, PMPI_Init, __asan_init, __sanitizer_set_report_path, crosscall2;

// The kernel left the number of arguments there, then the arguments, then the environment.
extern __attribute__((weak, visibility("default"))) void *__libc_stack_end;

char **first_environment;
static char executable[PATH_MAX];

static bool libc_suits_runtime(void) {
    const char *version = gnu_get_libc_version ? text_after(gnu_get_libc_version(), "2.") : NULL;
    return version && take_number(&version) >= __GLIBC_MINOR__;
}

// A sanitizer, and Go, own the process's signals and threads. A preinit function might run twice, and it also marks a
// static sanitizer and a program that pat-build made.
static bool has_runtime_of_its_own(void) {
    return &__sanitizer_set_report_path || &crosscall2 || program_has_preinit();
}

// Whatever a measured process turns into has to end its step.
static bool may_be_in_step(void) {
    char pid_field[32];
    FORMAT(pid_field, ":%u:/", (unsigned)SYSTEM(getpid, 0));
    return text_beyond(environment(LINEAGE_VARIABLE) ?: "", pid_field);
}

// Writes the libraries to add. LD_PRELOAD is split at spaces, so the module puts such a folder on the search path.
static bool name_runtime(char *text, size_t size) {
    const char *own = own_path();
    char folder[PATH_MAX];
    // The folders that $PLATFORM names lie one level down.
    for (int level = 0; level < 2; level++) {
        FORMAT(folder, "%.*s%s", (int)(base_name(own) - own), own, level ? "../" : "");
        if (!format(text, size, "%slibpat.so", folder) || SYSTEM(faccessat, AT_FDCWD, text, R_OK) < 0)
            continue;
        const char *prefix = text_beyond(folder, " ") ? "" : folder;
        return &PMPI_Init ? format(text, size, "%slibpat-mpi.so:%slibpat.so" END_OF_ADDED, prefix, prefix)
                          : format(text, size, "%slibpat.so" END_OF_ADDED, prefix);
    }
    return false;
}

static void bring_runtime(void) {
    // With entries kept for its variables, the runtime need not move the environment. Some programs look behind it.
    char *reserved[3] = {NULL};
    char **next = reserved;
    if (!environment(LINEAGE_VARIABLE))
        *next++ = LINEAGE_VARIABLE "=";
    if (!environment(JOB_STDERR_VARIABLE))
        *next++ = JOB_STDERR_VARIABLE "=";
    char added[2 * PATH_MAX];
    // A debugger would tell of the new start.
    if (reexec_is_possible() && !process_runs((uint64_t)SYSTEM(getppid, 0), program_is_debugger) &&
        name_runtime(added, sizeof added))
        reexec(added, NULL, reserved);
}

// The loader runs this first of all, unless another library asks for that too, as libpthread did before glibc 2.34.
__attribute__((constructor)) static void decide(void) {
    if (first_environment || &pat_runtime_marker || !&__libc_stack_end || !getauxval || !own_path())
        return;
    first_environment = (char **)__libc_stack_end + *(long *)__libc_stack_end + 2;
    SYSTEM(readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof executable - 1);
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    if (!children_has_entries(preloaded) || text_beyond(preloaded, END_OF_ADDED))
        return;
    if (&__asan_init && reexec_is_possible()) // it refuses to run unless it is the first library
        reexec("", children_drop_entries, (char *[]){NULL});
    else if (libc_suits_runtime() && !has_runtime_of_its_own() &&
             (may_be_in_step() || !program_is_skipped(executable, (const char *)getauxval(AT_EXECFN))))
        bring_runtime();
}

// Every module calls this hook of gprof's before its constructors. Once the C library has its environment, a shell or
// a launcher that runs without the runtime names the job's standard error there.
EXPORT void __gmon_start__(void) {
    static bool has_named;
    decide();
    if (has_named || !first_environment || !__environ)
        return;
    has_named = true;
    char *assignment = program_runs_scripts(executable) || program_relays_output(executable)
                           ? job_stderr_find(executable, false)
                           : NULL;
    if (assignment)
        ((int (*)(char *))next_definition("putenv"))(assignment);
}

bool children_entry_is_own(const char *entry) {
    return text_equal(base_name(entry), MONITOR_LIBRARY);
}

bool children_loader_takes(const char *loader, const char *entry) {
    return loader || text_beyond(entry, "$PLATFORM");
}

const char *children_own_path(void) {
    return own_path();
}

// For where the program cannot start over.
EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
