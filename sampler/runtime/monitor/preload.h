// LD_PRELOAD under the monitor.
#pragma once

#include <stdbool.h>

#define MONITOR_LIBRARY "libpat-monitor.so"

// When the monitor starts a program over, this stands between what it has added and the value that it found.
// The loader takes it for a separator, and the runtime removes all up to its end.
#define END_OF_ADDED " :: "

// Takes this library out of a value of LD_PRELOAD, in place. With only_if_gone, just when the loader would not find it.
void preload_drop_monitor(char *value, bool only_if_gone);
