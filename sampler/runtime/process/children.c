// A loader complains, on the program's standard error, of a preloaded library that is missing or of another class, and
// refuses to start the program if the library needs what its C library lacks. Pat may be removed while a job runs, and
// a script may start anything. So the functions that start a program look at it first. All may run in a vfork child.
#include "process/children.h"

#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/preload.h"
#include "base/system.h"
#include "base/text.h"

#pragma weak __environ

// What has a longer path is taken to be fine, since the caller's stack may be small.
enum { LONGEST_PATH = 512, MOST_INTERPRETERS = 4 };

struct program {
    const char *name; // NULL for the shell
    bool is_searched;
    enum { UNREAD, UNKNOWN, FOREIGN, DYNAMIC } kind;
    char path[LONGEST_PATH]; // in the end, of the loader
};

static size_t span(const char *text, const char *ends) {
    for (size_t length = 0;; length++)
        for (const char *end = ends; text[length] == *end || *end; end++)
            if (text[length] == *end)
                return length;
}

static bool is_executable(const char *path) {
    struct stat status = {0};
    return SYSTEM(newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

static bool find(struct program *program) {
    if (!program->is_searched || text_beyond(program->name, "/"))
        return FORMAT(program->path, "%s", program->name);
    const char *folders = "/bin:/usr/bin";
    for (char **variable = __environ; variable && *variable; variable++)
        folders = text_after(*variable, "PATH=") ?: folders;
    for (size_t length; *folders; folders += length + (folders[length] == ':')) {
        length = span(folders, ":");
        if (FORMAT(program->path, "%.*s%s%s", (int)length, folders, length ? "/" : "", program->name) &&
            is_executable(program->path))
            return true;
    }
    return false;
}

static void find_loader(struct program *program, long file, const Elf64_Ehdr *header) {
    Elf64_Phdr segment = {0};
    for (unsigned i = 0; i < header->e_phnum && segment.p_type != PT_INTERP; i++)
        SYSTEM(pread64, file, &segment, sizeof segment, header->e_phoff + i * sizeof segment);
    if (segment.p_type == PT_INTERP && segment.p_filesz - 1 < LONGEST_PATH &&
        SYSTEM(pread64, file, program->path, segment.p_filesz, segment.p_offset) > 0 &&
        !program->path[segment.p_filesz - 1])
        program->kind = DYNAMIC;
}

static void read_program(struct program *program) {
    program->kind = UNKNOWN;
    bool is_script = program->name && find(program);
    for (int depth = 0; is_script && depth <= MOST_INTERPRETERS && is_executable(program->path); depth++) {
        union {
            Elf64_Ehdr elf;
            char text[257];
        } start = {.text = ""};
        long file = SYSTEM(openat, AT_FDCWD, program->path, O_RDONLY | O_CLOEXEC);
        SYSTEM(read, file, start.text, sizeof start.text - 1);
        const char *interpreter = text_after(start.text, "#!");
        if ((is_script = interpreter)) {
            while (*interpreter == ' ' || *interpreter == '\t')
                interpreter++;
            FORMAT(program->path, "%.*s", (int)span(interpreter, " \t\n"), interpreter);
        } else if (text_after(start.text, ELFMAG) && start.elf.e_ident[EI_CLASS] != ELFCLASS64) {
            program->kind = FOREIGN;
        } else if (text_after(start.text, ELFMAG)) {
            find_loader(program, file, &start.elf);
        }
        SYSTEM(close, file);
    }
}

static bool can_load(struct program *program, const char *entry) {
    const char *file = *entry == '/' && !text_beyond(entry, "$") ? entry : children_own_path();
    if (file && SYSTEM(faccessat, AT_FDCWD, file, R_OK) < 0)
        return false;
    if (program->kind == UNREAD)
        read_program(program);
    return program->kind == UNKNOWN || children_loader_takes(program->kind == DYNAMIC ? program->path : NULL, entry);
}

// Tells whether the program, or with NULL any, could not load some entry. Unless kept is NULL, the rest goes there.
static bool sift(const char *preloaded, struct program *program, char *kept) {
    bool has_dropped = false;
    char *end = kept;
    for (size_t length; *preloaded; preloaded += length) {
        char entry[LONGEST_PATH];
        length = span(preloaded, ": ");
        bool drops = FORMAT(entry, "%.*s", (int)length, preloaded) && children_entry_is_own(entry) &&
                     (!program || !can_load(program, entry));
        has_dropped |= drops;
        length += preloaded[length] != '\0';
        for (size_t i = 0; kept && !drops && i < length; i++)
            *end++ = preloaded[i];
    }
    if (kept)
        end[end > kept && (end[-1] == ':' || end[-1] == ' ') ? -1 : 0] = '\0';
    return has_dropped;
}

void children_drop_entries(char *preloaded) {
    sift(preloaded, NULL, preloaded);
}

bool children_has_entries(const char *preloaded) {
    return sift(preloaded, NULL, NULL);
}

// The room that a fitting copy of the environment takes, or 0 if it fits as it is.
static size_t room_to_fit(char *const *variables, struct program *program) {
    const char *preloaded = preloaded_by(variables);
    if (!preloaded || !sift(preloaded, program, NULL))
        return 0;
    return (count_of(variables) + 1) * sizeof *variables + sizeof PRELOAD + text_length(preloaded);
}

static char **fit(char *const *variables, struct program *program, char **copy) {
    char *assignment = (char *)(copy + count_of(variables) + 1);
    format(assignment, sizeof PRELOAD, PRELOAD);
    sift(preloaded_by(variables), program, assignment + text_length(PRELOAD));
    return copy_with_preload(copy, variables, assignment);
}

// The environment to start a program with. It lasts until the caller returns.
#define FITTED(variables, file, searches)                                                                              \
    ({                                                                                                                 \
        struct program program = {.name = file, .is_searched = searches};                                              \
        size_t room = room_to_fit(variables, &program);                                                                \
        room ? fit(variables, &program, alloca(room)) : variables;                                                     \
    })

EXPORT int execve(const char *file, char *const arguments[], char *const variables[]) {
    return NEXT(execve)(file, arguments, FITTED(variables, file, false));
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[]) {
    return NEXT(execvpe)(file, arguments, FITTED(variables, file, true));
}

EXPORT int execv(const char *file, char *const arguments[]) {
    char *const *variables = FITTED(__environ, file, false);
    return variables == __environ ? NEXT(execv)(file, arguments) : NEXT(execve)(file, arguments, variables);
}

EXPORT int execvp(const char *file, char *const arguments[]) {
    char *const *variables = FITTED(__environ, file, true);
    return variables == __environ ? NEXT(execvp)(file, arguments) : NEXT(execvpe)(file, arguments, variables);
}

EXPORT int posix_spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {
    return NEXT(posix_spawn)(pid, file, actions, attributes, arguments, FITTED(variables, file, false));
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {
    return NEXT(posix_spawnp)(pid, file, actions, attributes, arguments, FITTED(variables, file, true));
}

// These two take no environment. The shell suits, so only a library that is gone is dropped, and that for good.
static void forget_what_is_gone(void) {
    struct program shell = {0};
    char *preloaded = preloaded_by(__environ);
    if (preloaded && sift(preloaded, &shell, NULL))
        sift(preloaded, &shell, preloaded);
}

EXPORT int system(const char *command) {
    forget_what_is_gone();
    return children_run_shell(command);
}

EXPORT FILE *popen(const char *command, const char *mode) {
    forget_what_is_gone();
    return NEXT(popen)(command, mode);
}
