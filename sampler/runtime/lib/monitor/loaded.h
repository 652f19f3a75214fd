// What the loader has loaded, found without the C library's help.
#pragma once

#include <link.h>
#include <stdbool.h>

// The definition that the program would have reached without this library.
void *next_definition(const char *name);

// The path of this library, or NULL under a loader that keeps no list of glibc's kind.
const char *own_path(void);

// Whether the executable has code that runs before the constructors of its libraries.
bool program_has_preinit(void);
