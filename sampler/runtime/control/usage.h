// The clocks and resource use in the raw file's header.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void usage_start(void);

// Shows a sign of life, and returns the monotonic time. The sampling handler calls it.
uint64_t usage_renew(void);
// The same, with what that renews only now and then.
void usage_renew_all(void);

// Of RUSAGE_SELF or RUSAGE_CHILDREN, as the kernel has it.
uint64_t usage_cpu_ns(int whose);

uint64_t usage_started_ns(void);
// Zero for a moment before the start of the process.
uint64_t usage_age_ns(uint64_t monotonic_ns);
// What ticks() is at an age, by its rate so far.
uint64_t usage_ticks_at(uint64_t age_ns);

// Leaves out what is used while the window is closed.
void usage_follow_window(bool opens);

void usage_finish(void);
