// A serial program that probes for MPI_Init would find a wrapper, so the wrappers cannot be preloaded
// into all that a script starts. And once the loader has bound a program's symbols, it is too late to
// add them. So a process that finds MPI loaded without them starts its program over, with them
// preloaded, before any constructor has run.
#include "process/restart.h"

#include <limits.h>
#include <string.h>

#include "base/interpose.h"
#include "base/reexec.h"
#include "base/system.h"
#include "base/text.h"

#define WRAPPERS "libpat-mpi.so"

// Not so when a running program has opened a library that needs the runtime: then libc comes first.
static bool was_loaded_at_start(const Dl_info *runtime) {
    Dl_info first;
    return NEXT(dladdr)(dlsym(dlopen(NULL, RTLD_LAZY), "_Exit"), &first) && first.dli_fbase == runtime->dli_fbase;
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

void restart_if_mpi_is_unwrapped(void) {
    bool is_unwrapped = dlsym(RTLD_NEXT, "PMPI_Init") && !dlsym(RTLD_DEFAULT, "pat_mpi_marker");
    forget_failed_look_up();
    if (!is_unwrapped)
        return;
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    if (strstr(preloaded, WRAPPERS) || !reexec_is_possible())
        return;
    Dl_info runtime;
    char wrappers[PATH_MAX + 1];
    if (NEXT(dladdr)(find_wrappers, &runtime) && was_loaded_at_start(&runtime) &&
        find_wrappers(runtime.dli_fname, wrappers))
        reexec(*preloaded ? strcat(wrappers, ":") : wrappers, NULL, (char *[]){NULL});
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
