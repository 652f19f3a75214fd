#pragma once

#include "unwind/imports.h"

// A device's driver takes its own mutexes dozens of times a launch, and no user can act on those. It calls libc's
// directly.
void locks_spare_driver(const struct module *module, const struct import *import);
