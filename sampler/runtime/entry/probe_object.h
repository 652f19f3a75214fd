// The shared object that holds the traced copies of a library's functions.
#pragma once

#include <link.h>
#include <stdbool.h>

#include "entry/attachment.h"

// It starts as zeros but for the plan. The object stays loaded while its library comes and goes.
struct probe_object {
    const struct planned_library *planned;
    void *reservation; // addresses that are kept for it
    void *handle;
    struct dl_phdr_info info;
    const struct attachment *attachment;
    uintptr_t library_bias; // that its fields are made for
};

// Keeps addresses for it near what is loaded, where a small plug-in may later take the last gap.
void probe_object_reserve(struct probe_object *object);

// Loads it within reach of a library, and points its fields there. Returns NULL, or else a clause that says why not.
const char *probe_object_load(struct probe_object *object, const struct dl_phdr_info *library);
void probe_object_unload(struct probe_object *object);

// Makes a module's read-only segments writable, those with all of some flags, or puts them back.
bool segments_unprotect(const struct dl_phdr_info *module, unsigned flags, bool is_writable);
