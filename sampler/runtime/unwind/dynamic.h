// The dynamic section of a loaded module.
#pragma once

#include "unwind/modules.h"

// The value of an entry, or 0.
uintptr_t dynamic_value(const struct module *module, ElfW(Sxword) tag);
// Where the table is that an entry points at, or NULL.
const void *dynamic_table(const struct module *module, ElfW(Sxword) tag);
// The symbol that it exports under a name, or NULL. That takes a GNU hash table.
const ElfW(Sym) * dynamic_symbol(const struct module *module, const char *name);
