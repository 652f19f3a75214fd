#include "job/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "store/message.h"
#include "unwind/modules.h"

// AddressSanitizer replaces vfork with one that takes the caller to be on its thread's stack, and not on the runtime's.
__attribute__((returns_twice)) pid_t __vfork(void);

// The command is linked beside the runtime, which is all that an instrumented program knows of Pat.
static const char *path_of(const char *name) {
    static char path[PATH_MAX];
    const struct module *runtime = module_at((uintptr_t)command_start);
    const char *library = runtime ? runtime->record->path : "";
    FORMAT(path, "%.*s%s", (int)(base_name(library) - library), library, name);
    return path;
}

bool commands_are_linked(void) {
    return SYSTEM(readlinkat, AT_FDCWD, path_of("pat-report"), &(char){0}, 1) != -ENOENT;
}

// It closes first, since the program may have used up its descriptors.
void command_discard_errors(void) {
    SYSTEM(close, STDERR_FILENO);
    SYSTEM(dup3, SYSTEM(openat, AT_FDCWD, "/dev/null", O_WRONLY), STDERR_FILENO, 0);
}

static __attribute__((noinline)) _Noreturn void become(const char *const *arguments, void (*prepare)(void)) {
    if (!messages_can_be_shown())
        command_discard_errors();
    prepare();
    // Kernels before 5.9 lack this call, and leave the program's files open.
    SYSTEM(close_range, STDERR_FILENO + 1, ~0u, 0);
    SYSTEM(execve, arguments[0], arguments, environ);
    SYSTEM(exit_group, 127);
    __builtin_unreachable();
}

pid_t command_start(const char *name, const char *flag, const char *operand, void (*prepare)(void)) {
    const char *arguments[] = {path_of(name), flag, operand, NULL};
    pid_t child = __vfork();
    if (child == 0)
        become(arguments, prepare);
    return child;
}
