// The dynamic section of a loaded module.
#pragma once

#include "modules.h"

// The value of an entry, or 0.
uintptr_t dynamic_value(const struct module *module, ElfW(Sxword) tag);
// Where the table is that an entry points at, or NULL.
const void *dynamic_table(const struct module *module, ElfW(Sxword) tag);

// Where pat-build has moved the section, _DYNAMIC still names the old one, which the loader never sees. This gives
// the old one what the loader has filled in, for a program that reads it. That must not depend on being measured.
void dynamic_fill_old_sections(void);
