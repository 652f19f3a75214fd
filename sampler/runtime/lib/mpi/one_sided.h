// Puts, gets and atomics, and the calls that wait for them.
#pragma once

#include <stdint.h>

// The bytes of the thread's transfers since it last asked, or waited for them.
int64_t one_sided_take_bytes(void);
