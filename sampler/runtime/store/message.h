// What the runtime says on standard error. A signal handler may call these.
#pragma once

#include <stdbool.h>

// Notes which file standard error is, and the rank to name in warnings. A monitored step prints none, and says
// what it has to in its digest.
void messages_start(unsigned rank, bool prints_none);

// Whether descriptor 2 still is that file. A program that closed it may have opened its data there.
bool messages_can_be_shown(void);

// Prints one line.
__attribute__((format(printf, 1, 2))) void say(const char *pattern, ...);

// Prints one line, and keeps it in the raw file for the report.
__attribute__((format(printf, 1, 2))) void warn(const char *pattern, ...);

// For a warning that every rank would give: the first prints it, and the others leave it to the report.
// Not for the sampling handler.
void warn_from_first_rank(const char *text);

// Words for a negative errno.
const char *error_text(long error);
