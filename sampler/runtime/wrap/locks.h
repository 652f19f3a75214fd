#pragma once

#include "unwind/imports.h"

// A device's driver takes its own mutexes dozens of times a launch, and no user can act on those. It calls libc's
// directly. Its threads may also sleep at each launch, so the kernel is asked about many of those waits at once.
void locks_spare_driver(const struct module *module, const struct import *import);

// CPython takes three mutexes for each call that lets the GIL go. The wait for the GIL is on a condition, and is still
// seen.
void locks_spare_mutexes(const struct module *module, const struct import *import);
