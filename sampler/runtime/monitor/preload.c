// A site preloads this library into every program, so it needs nothing, not even a C library: any x86-64 loader takes
// it. The runtime could not stand in its place, since a loader refuses to start a program when a preloaded library
// needs a symbol or a version that is not there. Where the runtime is wanted and is safe, the process starts its
// program over with the runtime preloaded too, before any constructor has run. It keeps its pid, name, descriptors and
// signals.
#include "preload.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <linux/limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose.h"
#include "lineage.h"
#include "loaded.h"
#include "outlet.h"
#include "programs.h"
#include "system.h"
#include "text.h"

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

static char **first_arguments(void) {
    return (char **)__libc_stack_end + 1;
}

static bool libc_suits_runtime(void) {
    const char *version = gnu_get_libc_version ? text_after(gnu_get_libc_version(), "2.") : NULL;
    return version && take_number(&version) >= __GLIBC_MINOR__;
}

// A sanitizer, and Go, own the process's signals and threads. A preinit function might run twice, and it also marks a
// static sanitizer and a program that pat-build made.
static bool has_runtime_of_its_own(void) {
    return &__sanitizer_set_report_path || &crosscall2 || program_has_preinit();
}

// A new start would shake off Valgrind or a loader that was run by hand, and a debugger would tell of it.
static bool is_hosted(const char *preloaded) {
    char link[64];
    char parent[256] = "";
    FORMAT(link, "/proc/%u/exe", (unsigned)SYSTEM(getppid, 0));
    SYSTEM(readlinkat, AT_FDCWD, link, parent, sizeof parent - 1);
    return text_beyond(preloaded, "vgpreload") || !getauxval(AT_BASE) || program_is_debugger(parent);
}

// Whatever a measured process turns into has to end its step.
static bool may_be_in_step(void) {
    char mark[32];
    FORMAT(mark, ":%u:/", (unsigned)SYSTEM(getpid, 0));
    return text_beyond(environment(LINEAGE_VARIABLE) ?: "", mark);
}

// The arguments that the program was started with, or NULL. For a script, the kernel has put its interpreter first.
static char **given_arguments(const char *started_as) {
    struct stat named = {0};
    struct stat running = {0};
    if (SYSTEM(newfstatat, AT_FDCWD, started_as, &named, 0) < 0 ||
        SYSTEM(newfstatat, AT_FDCWD, "/proc/self/exe", &running, 0) < 0)
        return NULL;
    char **arguments = first_arguments();
    if (named.st_dev == running.st_dev && named.st_ino == running.st_ino)
        return arguments;
    while (*arguments && !text_equal(*arguments, started_as))
        arguments++;
    return *arguments ? arguments : NULL;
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
        const char *place = text_beyond(folder, " ") ? "" : folder;
        return &PMPI_Init ? format(text, size, "%slibpat-mpi.so:%slibpat.so" END_OF_ADDED, place, place)
                          : format(text, size, "%slibpat.so" END_OF_ADDED, place);
    }
    return false;
}

// Returns only if it fails.
static void start_over(const char *preloaded, bool with_runtime) {
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    char **arguments = given_arguments(started_as);
    char added[2 * PATH_MAX] = "";
    if (!arguments || is_hosted(preloaded) || (with_runtime && !name_runtime(added, sizeof added)))
        return;
    size_t count = 0;
    while (first_environment[count])
        count++;
    size_t text_size = sizeof "LD_PRELOAD=" + text_length(added) + text_length(preloaded);
    size_t size = (count + 3) * sizeof(char *) + text_size;
    char **variables = (char **)SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if ((long)variables < 0)
        return;
    char *preload = (char *)(variables + count + 3);
    format(preload, text_size, "LD_PRELOAD=%s%s", added, preloaded);
    if (!with_runtime)
        preload_drop_monitor(preload + text_length("LD_PRELOAD="), false);
    for (size_t i = 0; i < count; i++)
        variables[i] = text_after(first_environment[i], "LD_PRELOAD=") ? preload : first_environment[i];
    // With places kept for its variables, the runtime need not move the environment. Some programs look behind it.
    if (with_runtime && !environment(LINEAGE_VARIABLE))
        variables[count++] = LINEAGE_VARIABLE "=";
    if (with_runtime && !environment(OUTLET_VARIABLE))
        variables[count++] = OUTLET_VARIABLE "=";
    SYSTEM(execve, started_as, arguments, variables);
    SYSTEM(munmap, variables, size);
}

// The loader runs this first of all, unless another library asks for that too, as libpthread did before glibc 2.34.
__attribute__((constructor)) static void decide(void) {
    if (first_environment || &pat_runtime_marker || !&__libc_stack_end || !getauxval || !own_path())
        return;
    first_environment = first_arguments() + *(long *)__libc_stack_end + 1;
    SYSTEM(readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof executable - 1);
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    if (!text_beyond(preloaded, MONITOR_LIBRARY) || text_beyond(preloaded, END_OF_ADDED))
        return;
    if (&__asan_init) // it refuses to run unless it is the first library
        start_over(preloaded, false);
    else if (libc_suits_runtime() && !has_runtime_of_its_own() &&
             (may_be_in_step() || !program_is_skipped(executable, (const char *)getauxval(AT_EXECFN))))
        start_over(preloaded, true);
}

// Every module calls this hook of gprof's before its constructors. Once the C library has its environment, a shell or
// a launcher that runs without the runtime names the outlet there.
EXPORT void __gmon_start__(void) {
    static bool has_named;
    decide();
    if (has_named || !first_environment || !__environ)
        return;
    has_named = true;
    char *assignment =
        program_runs_scripts(executable) || program_relays_output(executable) ? outlet_find(executable, false) : NULL;
    if (assignment)
        ((int (*)(char *))next_definition("putenv"))(assignment);
}

// For where the program cannot start over.
EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
