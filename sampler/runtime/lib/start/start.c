// The starter. An instrumented program maps this file and calls it, after the loader has bound the program's symbols
// and before any constructor. It is too late then to put the runtime in front of libc, so the starter runs the program
// again with two more variables: LD_PRELOAD, and a mark. Called a second time, it takes both away and undoes what else
// the program could notice. Nothing relocates this file, so it has no variables of its own and calls no library.
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/system.h"

#define MARK "PAT_RT_RESTARTED="
#define PRELOAD "LD_PRELOAD="

enum { NAME_SIZE = 16, NO_FOLDER = 0 };

static size_t length_of(const char *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

// What follows the prefix, or NULL.
static char *after(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : (char *)text;
}

static bool contains(const char *text, const char *part) {
    while (*text && !after(text, part))
        text++;
    return *text;
}

static const char *last_part(const char *path) {
    const char *part = path;
    for (; *path; path++)
        part = *path == '/' ? path + 1 : part;
    return part;
}

// Returns where the zero byte is.
static char *append(char *to, const char *text) {
    while ((*to = *text++))
        to++;
    return to;
}

static char *append_number(char *to, unsigned long number) {
    if (number >= 10)
        to = append_number(to, number / 10);
    return append(to, (char[]){(char)('0' + number % 10), 0});
}

static const char *next_of(const char *text) {
    return text + length_of(text) + 1;
}

static size_t count_of(char **list) {
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

static uintptr_t *auxiliary(char **environment, uintptr_t type) {
    ElfW(auxv_t) *entry = (void *)(environment + count_of(environment) + 1);
    while (entry->a_type != type && entry->a_type != AT_NULL)
        entry++;
    return &entry->a_un.a_val;
}

// The loader takes the last.
static const char *preloaded_by(char **environment) {
    const char *list = "";
    for (; *environment; environment++)
        list = after(*environment, PRELOAD) ?: list;
    return list;
}

static void warn(const char *reason) {
    char line[256];
    char *end = append(append(append(line, "pat[WARNING]: this run is not measured, because "), reason), "\n");
    SYSTEM(write, STDERR_FILENO, line, end - line);
}

// LD_PRELOAD is split at spaces and colons. A folder with those is opened, and named by its descriptor.
static bool is_hard_to_name(const char *path) {
    return *path == '/' && (contains(path, " ") || contains(path, ":"));
}

static long open_folder_of(const char *path, char *scratch) {
    append(scratch, path);
    scratch[last_part(path) - path] = '\0';
    long folder = SYSTEM(openat, AT_FDCWD, scratch, O_PATH | O_DIRECTORY | O_CLOEXEC);
    long kept = SYSTEM(fcntl, folder, F_DUPFD, STDERR_FILENO + 1);
    SYSTEM(close, folder);
    return kept < 0 ? NO_FOLDER : kept;
}

// Returns the folder's descriptor, if one was needed.
static long write_preload(char *to, const char *preloaded, const char *libraries) {
    long folder = NO_FOLDER;
    to = append(append(to, PRELOAD), preloaded);
    for (; *libraries; libraries = next_of(libraries)) {
        to = append(to, ":");
        if (is_hard_to_name(libraries) && (folder = folder ?: open_folder_of(libraries, to)))
            to = append(append(append_number(append(to, "/proc/self/fd/"), (unsigned long)folder), "/"),
                        last_part(libraries));
        else
            to = append(to, libraries);
    }
    return folder;
}

// The mark holds that descriptor, the name of the process and the path that it was started by, which exec changes.
static void write_mark(char *to, long folder, const char *path) {
    char name[NAME_SIZE];
    name[0] = '\0';
    SYSTEM(prctl, PR_GET_NAME, name);
    to = append(append_number(append(to, MARK), (unsigned long)folder), " ");
    append(append(append(append(append_number(to, length_of(name)), " "), name), " "), path);
}

static unsigned long take_number(char **text) {
    unsigned long number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (unsigned long)(**text - '0');
    *text += **text == ' ';
    return number;
}

// A loader that was run by hand has taken its own arguments off the list, but they still lie before the program's.
static char **arguments_of_loader(char **arguments, char *text, size_t size) {
    long file = SYSTEM(openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    for (long got; (got = SYSTEM(read, file, text + length, size - length)) > 0;)
        length += (size_t)got;
    SYSTEM(close, file);
    char **next = arguments;
    for (size_t at = 0; at < length; at += length_of(text + at) + 1)
        *next++ = text + at;
    return length > 0 && length < size ? arguments : NULL;
}

static void start_again(char **arguments, char **environment, const char *libraries) {
    const char *path = (const char *)*auxiliary(environment, AT_EXECFN), *preloaded = preloaded_by(environment);
    bool is_run_by_hand = !*auxiliary(environment, AT_BASE);
    size_t count = count_of(environment), text_size = 256 + length_of(path) + length_of(preloaded);
    for (const char *library = libraries; *library; library = next_of(library))
        text_size += 2 * length_of(library) + 32;
    size_t line_size = is_run_by_hand ? 1 << 16 : 0;
    for (char **argument = arguments; is_run_by_hand && *argument; argument++)
        line_size += length_of(*argument) + 1;

    size_t size = (count + 3 + line_size) * sizeof(char *) + 2 * text_size + line_size;
    char **variables = (char **)SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if ((long)variables < 0)
        return;
    for (size_t i = 0; i < count; i++)
        variables[i] = environment[i];
    char *text = (char *)(variables + count + 3 + line_size);
    long folder = write_preload(variables[count] = text, preloaded, libraries);
    write_mark(variables[count + 1] = text + text_size, folder, path);
    if (is_run_by_hand)
        arguments = arguments_of_loader(variables + count + 3, text + 2 * text_size, line_size);
    if (arguments)
        SYSTEM(execve, "/proc/self/exe", arguments, variables);
    // Where /proc is not mounted. A script's path would start its interpreter with the script named twice.
    if (!is_run_by_hand && arguments[0] && after(last_part(path), last_part(arguments[0])))
        SYSTEM(execve, path, arguments, variables);
    if (folder)
        SYSTEM(close, folder);
    SYSTEM(munmap, variables, size);
}

static struct link_map *loaded_modules(char **environment) {
    const ElfW(Phdr) *segments = (const void *)*auxiliary(environment, AT_PHDR);
    uintptr_t bias = 0, dynamic = 0;
    for (size_t i = 0; i < *auxiliary(environment, AT_PHNUM); i++) {
        bias = segments[i].p_type == PT_PHDR ? (uintptr_t)segments - segments[i].p_vaddr : bias;
        dynamic = segments[i].p_type == PT_DYNAMIC ? segments[i].p_vaddr : dynamic;
    }
    for (const ElfW(Dyn) *entry = (const void *)(bias + dynamic); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return ((const struct r_debug *)entry->d_un.d_ptr)->r_map;
    return NULL;
}

// The runtime, and any debugger, must learn the true paths of what was named by a descriptor.
static void rename_libraries(char **environment, const char *libraries) {
    for (struct link_map *module = loaded_modules(environment); module; module = module->l_next)
        for (const char *library = libraries; *library; library = next_of(library))
            if (after(module->l_name, "/proc/self/fd/") && after(last_part(module->l_name), last_part(library)))
                module->l_name = (char *)library;
}

static void erase(char *start, const char *end) {
    while (start < end)
        *start++ = '\0';
}

static void cover_tracks(char **environment, char **added, const char *libraries) {
    char *mark = after(added[1], MARK);
    unsigned long folder = take_number(&mark), name_length = take_number(&mark);
    if (folder) {
        SYSTEM(close, folder);
        rename_libraries(environment, libraries);
    }
    if (name_length < length_of(mark)) {
        mark[name_length] = '\0';
        SYSTEM(prctl, PR_SET_NAME, mark);
        *auxiliary(environment, AT_EXECFN) = (uintptr_t)(mark + name_length + 1);
    }
    // /proc/self/environ shows these bytes.
    erase(added[0], added[0] + length_of(added[0]));
    erase(added[1], mark);
    // Whatever walks past the end of the environment to the auxiliary vector now finds one more entry, to be ignored.
    added[0] = NULL;
    added[1] = (char *)AT_IGNORE;
}

// The libraries each end with a zero byte, and an empty one ends the list.
__attribute__((visibility("default"))) void start(int count, char **arguments, char **environment,
                                                  const char *libraries) {
    (void)count;
    size_t variables = count_of(environment);
    if (variables >= 2 && after(environment[variables - 2], PRELOAD) && after(environment[variables - 1], MARK)) {
        cover_tracks(environment, environment + variables - 2, libraries);
        return;
    }
    const char *preloaded = preloaded_by(environment);
    bool is_loaded = true;
    for (const char *library = libraries; *library; library = next_of(library)) {
        if (*library == '/' && SYSTEM(faccessat, AT_FDCWD, library, R_OK) != 0) {
            warn("a part of Pat's runtime cannot be read; install Pat again");
            return;
        }
        is_loaded = is_loaded && contains(preloaded, library);
    }
    if (is_loaded)
        return;
    if (!contains(preloaded, "vgpreload")) // a new start would shake off Valgrind
        start_again(arguments, environment, libraries);
    warn("the program cannot start itself again, as under Valgrind or an emulator; put pat-run before that command");
}
