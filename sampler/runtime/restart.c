// A serial program that probes for MPI_Init would find a wrapper, so the wrappers cannot be preloaded
// into all that a script starts. And once the loader has bound a program's symbols, it is too late to
// add them. So a process that finds MPI loaded without them starts its program over, with them
// preloaded, before any constructor has run. It keeps its pid, descriptors and signals.
#include "restart.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose.h"
#include "system.h"
#include "text.h"

#define WRAPPERS "libpat-mpi.so"

extern void *__libc_stack_end;

// Not so when a running program has opened a library that needs the runtime: then libc comes first.
static bool was_loaded_at_start(const Dl_info *runtime) {
    Dl_info first;
    return dladdr(dlsym(dlopen(NULL, RTLD_LAZY), "_Exit"), &first) && first.dli_fbase == runtime->dli_fbase;
}

// LD_PRELOAD is split at spaces and colons; pat-run puts such a folder on the search path.
static bool find_wrappers(const char *runtime, char entry[PATH_MAX]) {
    format(entry, PATH_MAX, "%.*s" WRAPPERS, (int)(base_name(runtime) - runtime), runtime);
    if (!file_exists(entry))
        return false;
    if (!strpbrk(entry, " :"))
        return true;
    entry[base_name(entry) - entry - 1] = '\0';
    return strstr(environment("LD_LIBRARY_PATH") ?: "", entry) && format(entry, PATH_MAX, WRAPPERS);
}

// The name that the program was started by, which ps shows, unless that is a script's.
static bool find_program(char path[PATH_MAX]) {
    struct stat named = {0};
    struct stat running = {0};
    format(path, PATH_MAX, "%s", (const char *)getauxval(AT_EXECFN));
    if (SYSTEM(newfstatat, AT_FDCWD, "/proc/self/exe", &running, 0) < 0)
        return false;
    SYSTEM(newfstatat, AT_FDCWD, path, &named, 0);
    if (named.st_dev == running.st_dev && named.st_ino == running.st_ino)
        return true;
    long length = SYSTEM(readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static void restart(const char *program, const char *wrappers, const char *preloaded) {
    size_t count = 0;
    while (environ[count])
        count++;
    size_t text_size = sizeof "LD_PRELOAD=:" + text_length(wrappers) + text_length(preloaded);
    size_t size = (count + 2) * sizeof *environ + text_size;
    char **variables = map_memory(size);
    if (!variables)
        return;
    char *preload = (char *)(variables + count + 2);
    format(preload, text_size, "LD_PRELOAD=%s%s%s", wrappers, *preloaded ? ":" : "", preloaded);
    char **kept = variables;
    for (char **variable = environ; *variable; variable++)
        if (!text_after(*variable, "LD_PRELOAD="))
            *kept++ = *variable;
    *kept = preload;
    // The kernel left the number of arguments there, and the arguments after it.
    SYSTEM(execve, program, (char **)__libc_stack_end + 1, variables);
    SYSTEM(munmap, variables, size);
}

void restart_if_mpi_is_unwrapped(void) {
    bool is_unwrapped = dlsym(RTLD_NEXT, "PMPI_Init") && !dlsym(RTLD_DEFAULT, "pat_mpi_marker");
    forget_failed_look_up();
    if (!is_unwrapped)
        return;
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    // A new start would shake off Valgrind, or a loader that was run by hand.
    bool is_hosted = strstr(preloaded, "vgpreload") || !getauxval(AT_BASE);
    if (is_hosted || getauxval(AT_SECURE) || strstr(preloaded, WRAPPERS))
        return;
    Dl_info runtime;
    char wrappers[PATH_MAX];
    char program[PATH_MAX];
    if (dladdr(restart, &runtime) && was_loaded_at_start(&runtime) && find_wrappers(runtime.dli_fname, wrappers) &&
        find_program(program))
        restart(program, wrappers, preloaded);
}

void keep_mpi_wrappers_from_children(void) {
    char *preloaded = (char *)environment("LD_PRELOAD");
    char *entry = preloaded ? strstr(preloaded, WRAPPERS) : NULL;
    if (!entry)
        return;
    const char *rest = entry + text_length(WRAPPERS);
    while (entry > preloaded && !strchr(" :", entry[-1]))
        entry--;
    if (*rest)
        rest++;
    else if (entry > preloaded)
        entry--;
    while ((*entry++ = *rest++))
        ;
}
