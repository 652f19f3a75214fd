// Kinds of program that monitor mode knows by name. This needs no C library, since libpat-monitor.so has it too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each takes the path of an executable.
bool program_runs_scripts(const char *executable);
bool program_is_debugger(const char *executable);
bool program_starts_tasks(const char *executable);
// Whether it prints what its ranks write.
bool program_relays_output(const char *executable);

// Asks one of those about the executable of a process.
bool process_runs(uint64_t pid, bool (*is_of_kind)(const char *executable));

// Whether the monitor leaves this process alone. A script goes by its interpreter, though a site may list it by the
// name that it was started by too.
bool program_is_skipped(const char *executable, const char *started_as);

// Whether a variable has that value, in any letter case and whatever blanks surround it.
bool variable_is(const char *name, const char *word);
