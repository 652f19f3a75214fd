// The energy that the node's processors and memory use while the process runs, from powercap.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void energy_start(void);

// Adds to the header what has been used since the last reading. Unless is_last, it reads only now
// and then. The sampling handler calls it.
void energy_renew(uint64_t monotonic_ns, bool is_last);
