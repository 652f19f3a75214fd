// Reading the loader's lists without its lock, as a debugger does. They take in every namespace from glibc 2.35 on.
#pragma once

#include <link.h>
#include <stdbool.h>

// The library that may lie at an address. NULL too while the loader is changing its list.
const struct link_map *link_map_near(uintptr_t address);

// False if the library's headers are not where its addresses begin.
bool link_map_describe(const struct link_map *map, struct dl_phdr_info *info);
