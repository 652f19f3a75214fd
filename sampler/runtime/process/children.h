// Keeping Pat's libraries out of LD_PRELOAD for a program that could not load them. This needs no C library, since
// libpat-monitor.so has it too.
#pragma once

#include <stdbool.h>

// Each of the two libraries defines these, and sees to its own entries of LD_PRELOAD.
bool children_entry_is_own(const char *entry);
// The loader is NULL for a program that is not of 64 bits.
bool children_loader_takes(const char *loader, const char *entry);
// What an entry that is no plain path led to in this process, or NULL.
const char *children_own_path(void);
// Calls the next definition of system.
int children_run_shell(const char *command);

// Takes all of this library's entries out of a value of LD_PRELOAD, in place.
void children_drop_entries(char *preloaded);
bool children_has_entries(const char *preloaded);
