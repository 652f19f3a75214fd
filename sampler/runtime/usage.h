// The clocks and resource use in the raw file's header.
#pragma once

#include <stdint.h>

void usage_start(void);

// Shows a sign of life, and returns the monotonic time. The sampling handler calls it.
uint64_t usage_renew(void);
uint64_t usage_age_ns(uint64_t monotonic_ns);

void usage_finish(void);
