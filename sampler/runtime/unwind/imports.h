// The functions that a loaded module calls in other modules.
#pragma once

#include "unwind/modules.h"

struct import {
    const char *name;
    size_t symbol; // its index
    void **slot;   // in the global offset table
    bool is_weak;
    bool has_fragile_vectors;
};

void imports_each(const struct module *module, void (*visit)(const struct module *module, const struct import *import));

// Where the loader binds it, or will at its first call. NULL when nothing defines it.
void *import_resolve(const struct module *module, const struct import *import);
