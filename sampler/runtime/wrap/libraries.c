// Wrappers would need every function's name, and in every version. Instead each slot of a caller's
// global offset table that leads into a chosen library is pointed at a trampoline, which passes on
// whatever arguments there are. The library itself is not touched, and its own inner calls are not seen.
#include "wrap/libraries.h"

#include <fnmatch.h>

#include "base/system.h"
#include "base/text.h"
#include "device/sources.h"
#include "job/settings.h"
#include "store/message.h"
#include "unwind/imports.h"
#include "wrap/io_mapped.h"
#include "wrap/locks.h"
#include "wrap/registered_frames.h"
#include "wrap/trampoline.h"

static const struct library {
    const char *option;
    const char *group;
    const char *files;
    const char *symbols;
    bool may_block;
} libraries[] = {
#define MAY_BLOCK .may_block = true
#define LIBRARY(flag, name, starts, patterns, ...) {.option = flag, name, starts, patterns, __VA_ARGS__},
#define WRAPPED(option, library)
#include "tables/libraries.def"
};

bool name_matches_any(const char *patterns, const char *name) {
    for (char pattern[WORD_SIZE]; take_word(&patterns, pattern);)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

static bool is_named(const struct module *module, const char *files) {
    return name_starts_as_any(module->record->path, files);
}

bool pat_library_is_mpi(const char *path) {
    return name_starts_as_any(path, MPI_LIBRARIES);
}

bool library_is_openmp(const struct module *module) {
    return module && is_named(module, OPENMP_RUNTIMES);
}

static bool is_chosen(const struct library *library) {
    return setting_lists(SETTING_GROUPS, library->option);
}

static void redirect_if_chosen(const struct module *caller, const struct import *import) {
    void *target = NULL;
    for (const struct library *library = libraries; library < libraries + COUNT_OF(libraries); library++) {
        if (!name_matches_any(library->symbols, import->name))
            continue;
        target = target ?: import_resolve(caller, import);
        const struct module *callee = module_at((uintptr_t)target);
        if (!callee || !is_named(callee, library->files))
            continue;
        void *trampoline =
            is_chosen(library) ? trampoline_to(target, import, library->group, library->may_block) : NULL;
        struct replacement replacement = {import->slot, trampoline};
        if (is_chosen(library) && !(trampoline && module_replace_pointers(&caller->info, &replacement, 1)))
            warn("calls to %s from %s cannot be traced", import->name, base_name(caller->record->path));
        return;
    }
}

static void follow(const struct module *caller, const struct import *import) {
    mapped_files_follow(caller, import);
    registered_frames_follow(caller, import);
}

static void redirect_calls_of(struct module *module) {
    if (module->has_redirected_calls)
        return;
    module->has_redirected_calls = true;
    // These ask for no tool, but have many imports, or read variables at each launch.
    if (!is_named(module, OPENCL_DRIVERS " " KERNEL_COMPILERS))
        imports_each(module, sources_follow);
    if (is_named(module, CUDA_DRIVERS " " OPENCL_DRIVERS))
        imports_each(module, locks_spare_driver);
    if (is_named(module, MPI_LIBRARIES " " OPENMP_RUNTIMES " " OTHER_RUNTIMES))
        return;
    if (!is_named(module, TRANSPORTS))
        imports_each(module, follow);
    bool is_traced = setting_text(SETTING_GROUPS) != NULL, is_any_chosen = false;
    for (const struct library *library = libraries; is_traced && library < libraries + COUNT_OF(libraries); library++) {
        is_any_chosen = is_any_chosen || is_chosen(library);
        is_traced = !is_named(module, library->files);
    }
    if (is_any_chosen && is_traced)
        imports_each(module, redirect_if_chosen);
}

void libraries_redirect_calls(void) {
    modules_each(redirect_calls_of);
}
