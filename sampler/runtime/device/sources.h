// Having a device's runtime load Pat's library for it. tables/sources.def lists them.
#pragma once

#include <limits.h>

#include "base/interpose.h"
#include "unwind/imports.h"

// For each import of each module.
void sources_follow(const struct module *asker, const struct import *import);

// The path of a source's library. False when no source is to be loaded.
bool source_path(const char *library, char path[PATH_MAX]);

// For a runtime that takes no variable: loads a source's library, and returns one of its symbols or NULL.
void *source_load(const char *library, const char *symbol);

// Whether -g names the group.
EXPORT bool pat_source_is_asked(const char *group);
