// The loader complains, on the program's standard error, of a preloaded library that it cannot find. Pat may be removed
// while a job runs, and a container may not see it. So whatever starts a program first takes a lost monitor out of
// LD_PRELOAD. The string is shortened in place, since a vfork child can do no more.
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpose.h"
#include "loaded.h"
#include "preload.h"
#include "system.h"
#include "text.h"

#pragma weak __environ

static bool is_gone(char *entry, size_t length) {
    char path[512];
    // A bare name, or one with $PLATFORM in it, leads where it did for this process.
    bool is_plain = FORMAT(path, "%.*s", (int)length, entry) && *path == '/' && !text_beyond(path, "$");
    const char *file = is_plain ? path : own_path();
    return file && SYSTEM(faccessat, AT_FDCWD, file, R_OK) < 0;
}

void preload_drop_monitor(char *value, bool only_if_gone) {
    char *end = (char *)text_beyond(value, MONITOR_LIBRARY);
    if (!end)
        return;
    char *entry = end;
    while (entry > value && entry[-1] != ':' && entry[-1] != ' ')
        entry--;
    if (only_if_gone && !is_gone(entry, (size_t)(end - entry)))
        return;
    if (*end)
        end++;
    else if (entry > value)
        entry--;
    while ((*entry++ = *end++))
        ;
}

static void mend(char *const *variables) {
    for (; variables && *variables; variables++)
        if (text_after(*variables, "LD_PRELOAD="))
            preload_drop_monitor((char *)text_after(*variables, "LD_PRELOAD="), true);
}

#define MENDING(result, function, variables, parameters, ...)                                                          \
    EXPORT result function parameters {                                                                                \
        mend(variables);                                                                                               \
        return ((__typeof__(&function))next_definition(#function))(__VA_ARGS__);                                       \
    }

#define SPAWN_PARAMETERS                                                                                               \
    (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,    \
     char *const arguments[], char *const variables[])

MENDING(int, execve, variables, (const char *file, char *const arguments[], char *const variables[]), file, arguments,
        variables)
MENDING(int, execv, __environ, (const char *file, char *const arguments[]), file, arguments)
MENDING(int, execvp, __environ, (const char *file, char *const arguments[]), file, arguments)
MENDING(int, posix_spawn, variables, SPAWN_PARAMETERS, pid, file, actions, attributes, arguments, variables)
MENDING(int, posix_spawnp, variables, SPAWN_PARAMETERS, pid, file, actions, attributes, arguments, variables)
MENDING(int, system, __environ, (const char *command), command)
MENDING(FILE *, popen, __environ, (const char *command, const char *mode), command, mode)
