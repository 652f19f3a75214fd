// The starter. An instrumented program maps this file and calls it, after the loader has bound the program's symbols
// and before any constructor. It is too late then to put the runtime in front of libc, so the starter runs the program
// again with two more variables: LD_PRELOAD, and PAT_RT_RESTARTED. Called a second time, it takes both away and undoes
// what else the program could notice. Nothing relocates this file, so it has no variables of its own and calls no
// library.
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/preload.c"
#include "base/system.h"
#include "base/text.c"

#define RESTARTED "PAT_RT_RESTARTED="

enum { NAME_SIZE = 16, NO_FOLDER = 0 };

static const char *next_of(const char *text) {
    return text + text_length(text) + 1;
}

static uintptr_t *auxiliary(char **variables, uintptr_t type) {
    ElfW(auxv_t) *entry = (void *)(variables + count_of(variables) + 1);
    while (entry->a_type != type && entry->a_type != AT_NULL)
        entry++;
    return &entry->a_un.a_val;
}

static void warn(const char *reason) {
    char line[256];
    FORMAT(line, "pat[WARNING]: this run is not measured, because %s\n", reason);
    SYSTEM(write, STDERR_FILENO, line, text_length(line));
}

// LD_PRELOAD is split at spaces and colons. A folder with those is opened, and named by its descriptor.
static bool is_hard_to_name(const char *path) {
    return *path == '/' && (text_beyond(path, " ") || text_beyond(path, ":"));
}

static long open_folder_of(const char *path) {
    char name[base_name(path) - path + 1];
    FORMAT(name, "%s", path);
    long folder = SYSTEM(openat, AT_FDCWD, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    long kept = SYSTEM(fcntl, folder, F_DUPFD, STDERR_FILENO + 1);
    SYSTEM(close, folder);
    return kept < 0 ? NO_FOLDER : kept;
}

// Returns the folder's descriptor, if one was needed.
static long append_libraries(char *preload, size_t size, const char *libraries) {
    long folder = NO_FOLDER;
    for (; *libraries; libraries = next_of(libraries))
        if (is_hard_to_name(libraries) && (folder = folder ?: open_folder_of(libraries)))
            append(preload, size, ":/proc/self/fd/%lu/%s", folder, base_name(libraries));
        else
            append(preload, size, ":%s", libraries);
    return folder;
}

// A loader that was run by hand has taken its own arguments off the list, but they still lie before the program's.
static bool arguments_of_loader(char **next, char *text, size_t size) {
    long file = SYSTEM(openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    for (long got; (got = SYSTEM(read, file, text + length, size - length)) > 0;)
        length += (size_t)got;
    SYSTEM(close, file);
    for (size_t at = 0; at < length; at += text_length(text + at) + 1)
        *next++ = text + at;
    return length > 0 && length < size;
}

static void start_loader_again(char **arguments, char **variables, char **added) {
    size_t line_size = 1 << 16;
    while (*arguments)
        line_size += text_length(*arguments++) + 1;
    size_t size = line_size * (sizeof *arguments + 1);
    char **list = (char **)SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if ((long)list < 0)
        return;
    if (arguments_of_loader(list, (char *)(list + line_size), line_size))
        exec_with_preload("/proc/self/exe", list, variables, NULL, added);
    SYSTEM(munmap, list, size);
}

static void start_again(char **arguments, char **variables, const char *preloaded, const char *libraries) {
    const char *path = (const char *)*auxiliary(variables, AT_EXECFN);
    size_t size = 256 + text_length(path) + text_length(preloaded);
    for (const char *library = libraries; *library; library = next_of(library))
        size += text_length(library) + 32;
    char preload[size], saved[size], name[NAME_SIZE];
    FORMAT(preload, PRELOAD "%s", preloaded);
    long folder = append_libraries(preload, size, libraries);
    // The second start needs that descriptor, and the process's name and path, which exec changes.
    name[0] = '\0';
    SYSTEM(prctl, PR_GET_NAME, name);
    FORMAT(saved, RESTARTED "%lu %lu %s %s", folder, text_length(name), name, path);

    char *added[] = {preload, saved, NULL};
    if (*auxiliary(variables, AT_BASE)) {
        exec_with_preload("/proc/self/exe", arguments, variables, NULL, added);
        // Where /proc is not mounted. A script's path would start its interpreter with the script named twice.
        if (arguments[0] && text_after(base_name(path), base_name(arguments[0])))
            exec_with_preload(path, arguments, variables, NULL, added);
    } else {
        start_loader_again(arguments, variables, added);
    }
    if (folder)
        SYSTEM(close, folder);
}

static struct link_map *loaded_modules(char **variables) {
    const ElfW(Phdr) *segments = (const void *)*auxiliary(variables, AT_PHDR);
    uintptr_t bias = 0, dynamic = 0;
    for (size_t i = 0; i < *auxiliary(variables, AT_PHNUM); i++) {
        bias = segments[i].p_type == PT_PHDR ? (uintptr_t)segments - segments[i].p_vaddr : bias;
        dynamic = segments[i].p_type == PT_DYNAMIC ? segments[i].p_vaddr : dynamic;
    }
    for (const ElfW(Dyn) *entry = (const void *)(bias + dynamic); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return ((const struct r_debug *)entry->d_un.d_ptr)->r_map;
    return NULL;
}

// The runtime, and any debugger, must learn the true paths of what was named by a descriptor.
static void rename_libraries(char **variables, const char *libraries) {
    for (struct link_map *module = loaded_modules(variables); module; module = module->l_next)
        for (const char *library = libraries; *library; library = next_of(library))
            if (text_after(module->l_name, "/proc/self/fd/") &&
                text_after(base_name(module->l_name), base_name(library)))
                module->l_name = (char *)library;
}

static void erase(char *start, const char *end) {
    while (start < end)
        *start++ = '\0';
}

static void cover_tracks(char **variables, char **added, const char *libraries) {
    const char *rest = text_after(added[1], RESTARTED);
    uint64_t folder = take_number(&rest);
    rest += *rest == ' ';
    uint64_t name_length = take_number(&rest);
    char *saved = (char *)rest + (*rest == ' ');
    if (folder) {
        SYSTEM(close, folder);
        rename_libraries(variables, libraries);
    }
    if (name_length < text_length(saved)) {
        saved[name_length] = '\0';
        SYSTEM(prctl, PR_SET_NAME, saved);
        *auxiliary(variables, AT_EXECFN) = (uintptr_t)(saved + name_length + 1);
    }
    // /proc/self/environ shows these bytes.
    erase(added[0], added[0] + text_length(added[0]));
    erase(added[1], saved);
    // Whatever walks past the end of the environment to the auxiliary vector now finds one more entry, to be ignored.
    added[0] = NULL;
    added[1] = (char *)AT_IGNORE;
}

// The libraries each end with a zero byte, and an empty one ends the list.
__attribute__((visibility("default"))) void start(int argument_count, char **arguments, char **variables,
                                                  const char *libraries) {
    (void)argument_count;
    size_t count = count_of(variables);
    if (count >= 2 && text_after(variables[count - 2], PRELOAD) && text_after(variables[count - 1], RESTARTED)) {
        cover_tracks(variables, variables + count - 2, libraries);
        return;
    }
    const char *preloaded = preloaded_by(variables) ?: "";
    bool is_loaded = true;
    for (const char *library = libraries; *library; library = next_of(library)) {
        if (*library == '/' && SYSTEM(faccessat, AT_FDCWD, library, R_OK) != 0) {
            warn("a part of Pat's runtime cannot be read; install Pat again");
            return;
        }
        is_loaded = is_loaded && text_beyond(preloaded, library);
    }
    if (is_loaded)
        return;
    if (!preloads_valgrind(preloaded))
        start_again(arguments, variables, preloaded, libraries);
    warn("the program cannot start itself again, as under Valgrind or an emulator; put pat-run before that command, "
         "or have another CPU's emulator set LD_PRELOAD");
}
