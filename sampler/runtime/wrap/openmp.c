// A process can hold several OpenMP runtimes: each Python wheel brings its own, under RTLD_LOCAL.
// Their users' calls all reach Pat, but omp_get_thread_num does not. A region started in the wrong
// runtime would give wrong answers, so each module's calls go where the loader would have sent them.
#include "wrap/openmp.h"

#include <errno.h>
#include <string.h>

#include "base/interpose.h"
#include "store/message.h"
#include "unwind/modules.h"

static const char *const names[ENTRY_COUNT] = {
#define EACH(name) #name,
#include "wrap/openmp.def"
};

struct openmp_runtime linked_openmp;
THREAD_LOCAL const struct openmp_runtime *team_openmp;

// A loaded file, found through the loader: a process that is not measured keeps no list of its own.
struct loaded_file {
    uintptr_t address; // what to look for; with 0, the file at this position
    unsigned position; // in order of loading
    const char *path;
    uintptr_t start;
    uintptr_t end;
};

// Workers find here what the thread that started their team looked up. They could not ask the loader
// themselves when the region is in a library's constructor.
static struct binding {
    struct loaded_file file;
    unsigned generation;
    struct openmp_runtime runtime;
    struct binding *next;
} * bindings;

static int match_file(struct dl_phdr_info *info, size_t size, void *sought) {
    (void)size;
    struct loaded_file *file = sought;
    if (!file->address && file->position-- == 0)
        file->path = info->dlpi_name;
    for (unsigned i = 0; file->address && i < info->dlpi_phnum; i++) {
        uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        uintptr_t end = start + info->dlpi_phdr[i].p_memsz;
        if (info->dlpi_phdr[i].p_type == PT_LOAD && file->address >= start && file->address < end)
            *file = (struct loaded_file){file->address, file->position, info->dlpi_name, start, end};
    }
    file->position += file->address && !file->path;
    return file->path != NULL;
}

static struct loaded_file file_of(const void *address) {
    struct loaded_file file = {
        .address = (uintptr_t)address, .start = (uintptr_t)address, .end = (uintptr_t)address + 1};
    dl_iterate_phdr(match_file, &file);
    return file;
}

static const char *path_at(unsigned position) {
    struct loaded_file file = {.position = position};
    dl_iterate_phdr(match_file, &file);
    return file.path;
}

// Before glibc 2.36, dlsym may give the oldest version of a name, and that of OpenMP 2.5 has another layout of locks.
static void *current_version(void *scope, const char *name) {
    void *any = dlsym(scope, name);
    void *current = any && strstr(name, "_lock") ? dlvsym(scope, name, "OMP_3.0") : NULL;
    return current && file_of(current).position == file_of(any).position ? current : any;
}

static void look_up(struct openmp_runtime *runtime, void *scope) {
    for (int entry = 0; entry < ENTRY_COUNT; entry++)
        runtime->entries[entry] = current_version(scope, names[entry]);
    void *fork_call = runtime->entries[ENTRY___kmpc_fork_call];
    void *parallel = runtime->entries[ENTRY_GOMP_parallel];
    struct loaded_file llvm = fork_call ? file_of(fork_call) : (struct loaded_file){0};
    runtime->is_llvm = fork_call && parallel && llvm.position == file_of(parallel).position;
    runtime->start = llvm.start;
    runtime->end = llvm.end;
}

void openmp_start(void) {
    if (dlsym(RTLD_NEXT, names[ENTRY_omp_get_num_threads]))
        look_up(&linked_openmp, RTLD_NEXT);
    forget_failed_look_up();
}

// Looks among a library and those that it needs.
static bool look_up_below(struct openmp_runtime *runtime, enum openmp_entry entry, const char *path) {
    void *library = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return false;
    bool is_found = dlsym(library, names[entry]) && !is_own_code(dlsym(library, names[entry]));
    if (is_found)
        look_up(runtime, library);
    NEXT(dlclose)(library);
    return is_found;
}

static bool resolve(struct openmp_runtime *runtime, enum openmp_entry entry, struct loaded_file caller) {
    void *global = dlsym(RTLD_NEXT, names[entry]);
    bool was_global_first = global && file_of(global).position < caller.position;
    if (!was_global_first && look_up_below(runtime, entry, caller.path))
        return true;
    if (global) {
        look_up(runtime, RTLD_NEXT);
        return true;
    }
    // A library that names no runtime relies on the one that needs it, which was loaded before it.
    for (unsigned position = caller.position; position-- > 0;)
        if (look_up_below(runtime, entry, path_at(position)))
            return true;
    // After a tail call, the caller may have nothing to do with OpenMP.
    for (unsigned position = caller.position + 1; path_at(position); position++)
        if (look_up_below(runtime, entry, path_at(position)))
            return true;
    return false;
}

static __attribute__((noinline)) const struct openmp_runtime *bind(enum openmp_entry entry, const void *code) {
    int saved_errno = errno;
    unsigned generation = __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
    struct loaded_file file = file_of(code);
    struct binding *binding = __atomic_load_n(&bindings, __ATOMIC_ACQUIRE);
    while (binding &&
           !(binding->file.start == file.start && binding->file.end == file.end && binding->generation != generation))
        binding = binding->next;
    bool is_new = !binding;
    if (is_new)
        binding = map_memory(sizeof *binding);
    if (!binding || !resolve(&binding->runtime, entry, file)) {
        say("pat[FATAL]: the program called %s, but no OpenMP runtime that has it is loaded", names[entry]);
        SYSTEM(exit_group, 127);
    }
    binding->file = file;
    __atomic_store_n(&binding->generation, generation, __ATOMIC_RELEASE);
    while (is_new &&
           !__atomic_compare_exchange_n(&bindings, &binding->next, binding, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    forget_failed_look_up();
    errno = saved_errno;
    return &binding->runtime;
}

const struct openmp_runtime *openmp_loaded_late(enum openmp_entry entry, const void *code) {
    // A body that ends in a tail call returns to Pat.
    if (is_own_code(code) && team_openmp && team_openmp->entries[entry])
        return team_openmp;
    unsigned generation = __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
    for (struct binding *binding = __atomic_load_n(&bindings, __ATOMIC_ACQUIRE); binding; binding = binding->next)
        if ((uintptr_t)code >= binding->file.start && (uintptr_t)code < binding->file.end &&
            __atomic_load_n(&binding->generation, __ATOMIC_ACQUIRE) == generation && binding->runtime.entries[entry])
            return &binding->runtime;
    return bind(entry, code);
}
