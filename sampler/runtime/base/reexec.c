#include "base/reexec.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/preload.h"
#include "base/system.h"
#include "base/text.h"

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
    // A new start would shake off a loader that was run by hand.
    return !preloads_valgrind(environment("LD_PRELOAD") ?: "") && getauxval(AT_BASE) && !getauxval(AT_SECURE) &&
           given_arguments();
}

void reexec(const char *added, void (*edit)(char *preloaded), char *const others[]) {
    const char *preloaded = environment("LD_PRELOAD") ?: "";
    char assignment[sizeof PRELOAD + text_length(added) + text_length(preloaded)];
    FORMAT(assignment, PRELOAD "%s%s", added, preloaded);
    if (edit)
        edit(assignment + text_length(PRELOAD));
    exec_with_preload((const char *)getauxval(AT_EXECFN), given_arguments(), environ, assignment, others);
}
