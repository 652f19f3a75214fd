#include "base/preload.h"

#include "base/system.h"

size_t count_of(char *const *list) {
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

char *preloaded_by(char *const *variables) {
    const char *value = NULL;
    for (; variables && *variables; variables++)
        value = text_after(*variables, PRELOAD) ?: value;
    return (char *)value;
}

bool preloads_valgrind(const char *preloaded) {
    return text_beyond(preloaded, "vgpreload");
}

char **copy_with_preload(char **copy, char *const *variables, char *assignment) {
    for (size_t i = 0, count = count_of(variables); i <= count; i++)
        copy[i] = assignment && variables[i] && text_after(variables[i], PRELOAD) ? assignment : variables[i];
    return copy;
}

// The kernel lets the arguments and the environment take a quarter of the stack, so the copy fits there.
void exec_with_preload(const char *path, char *const *arguments, char *const *variables, char *assignment,
                       char *const *added) {
    size_t count = count_of(variables);
    char *copy[count + count_of(added) + 2];
    copy_with_preload(copy, variables, assignment);
    if (assignment && !preloaded_by(variables))
        copy[count++] = assignment;
    copy_with_preload(copy + count, added, NULL);
    SYSTEM(execve, path, arguments, copy);
}
