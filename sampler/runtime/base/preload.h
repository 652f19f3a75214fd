// Starting a program with another LD_PRELOAD. This needs no C library, since the starter and the monitor have it too.
#pragma once

#include "base/text.h"

#define PRELOAD "LD_PRELOAD="
#define MONITOR_LIBRARY "libpat-monitor.so"

// When the monitor starts a program over, this stands between what it has added and the value that it found.
// The loader takes it for a separator, and the runtime removes all up to its end.
#define END_OF_ADDED " :: "

// The length of a list that ends with NULL.
size_t count_of(char *const *list);

// The value that the loader takes, which is the last, or NULL.
char *preloaded_by(char *const *variables);

// A new start would shake off Valgrind.
bool preloads_valgrind(const char *preloaded);

// Copies variables with their final NULL. Unless the assignment is NULL, it replaces each one of LD_PRELOAD.
char **copy_with_preload(char **copy, char *const *variables, char *assignment);

// Executes a file with such a copy, which gains the assignment if it replaced none, and then the added variables.
// Returns only if it fails.
void exec_with_preload(const char *path, char *const *arguments, char *const *variables, char *assignment,
                       char *const *added);
