#include "base/reexec.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

#define PRELOAD "LD_PRELOAD="

// The kernel left the number of arguments there, and the arguments after it.
extern __attribute__((weak, visibility("default"))) void *__libc_stack_end;

// The arguments that the program was started with, or NULL. For a script, the kernel has put its interpreter first.
static char **given_arguments(void) {
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    struct stat named = {0};
    struct stat running = {0};
    if (SYSTEM(newfstatat, AT_FDCWD, started_as, &named, 0) < 0 ||
        SYSTEM(newfstatat, AT_FDCWD, "/proc/self/exe", &running, 0) < 0)
        return NULL;
    char **arguments = (char **)__libc_stack_end + 1;
    if (named.st_dev == running.st_dev && named.st_ino == running.st_ino)
        return arguments;
    while (*arguments && !text_equal(*arguments, started_as))
        arguments++;
    return *arguments ? arguments : NULL;
}

bool reexec_is_possible(void) {
    // A new start would shake off Valgrind, or a loader that was run by hand.
    return !text_beyond(environment("LD_PRELOAD") ?: "", "vgpreload") && getauxval(AT_BASE) && !getauxval(AT_SECURE) &&
           given_arguments();
}

void reexec(const char *added, void (*edit)(char *preloaded), char *const others[]) {
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    size_t places = 2;
    for (char **variable = environ; *variable; variable++)
        places++;
    for (char *const *other = others; *other; other++)
        places++;
    size_t text_size = sizeof PRELOAD + text_length(added) + text_length(preloaded);
    size_t size = places * sizeof *environ + text_size;
    char **variables = (char **)SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if ((long)variables < 0)
        return;
    char *preload = (char *)(variables + places);
    format(preload, text_size, PRELOAD "%s%s", added, preloaded);
    if (edit)
        edit(preload + text_length(PRELOAD));
    char **next = variables;
    for (char **variable = environ; *variable; variable++)
        *next++ = text_after(*variable, PRELOAD) ? preload : *variable;
    if (!environment("LD_PRELOAD"))
        *next++ = preload;
    while (*others)
        *next++ = *others++;
    SYSTEM(execve, getauxval(AT_EXECFN), given_arguments(), variables);
    SYSTEM(munmap, variables, size);
}
