// LD_PRELOAD under the monitor.
#pragma once

#define MONITOR_LIBRARY "libpat-monitor.so"

// When the monitor starts a program over, this stands between what it has added and the value that it found.
// The loader takes it for a separator, and the runtime removes all up to its end.
#define END_OF_ADDED " :: "
