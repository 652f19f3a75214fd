// OpenMP's target constructs. A runtime binds its callbacks once, perhaps before the program has loaded the code that
// offloads. So those are here, and pass each event on to libpat-target.so, which the first device loads.
#pragma once

#include "unwind/imports.h"

// What that library exports as pat_target. The numbers are OMPT's. A directive is NULL, or
// ";file;function;line;column;;".
struct target_events {
    void (*device)(int number, const char *type);
    void (*construct)(bool begins, int kind, int device);
    void (*data)(bool begins, int operation, void *from, int from_device, void *to, int to_device, size_t bytes,
                 void *cfa);
    void (*kernel)(bool begins, unsigned teams, const char *directive, void *cfa);
};

// Called as the runtime takes Pat for its tool.
void target_listen(int (*set_callback)(int event, void *callback));

// For each import of each module.
void target_follow(const struct module *module, const struct import *import);
