#pragma once

#include "unwind/imports.h"

// A device's driver takes its own mutexes dozens of times a launch, and no user can act on those. It calls libc's
// directly. Its threads may also sleep at each launch, so the kernel is asked about many of those waits at once.
void locks_spare_driver(const struct module *module, const struct import *import);
