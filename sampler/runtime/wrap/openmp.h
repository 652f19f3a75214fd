// Which OpenMP runtime a piece of code would call without Pat.
#pragma once

#include "base/system.h"

enum openmp_entry {
#define EACH(name) ENTRY_##name,
#include "wrap/openmp.def"
    ENTRY_COUNT
};

struct openmp_runtime {
    void *entries[ENTRY_COUNT];
    bool is_llvm;    // its GOMP_ entries are those of libomp, which tells of its work through OMPT
    uintptr_t start; // of libomp's code
    uintptr_t end;
};

// The one that the program was linked with, if any.
extern struct openmp_runtime linked_openmp;

// The one whose team this thread is in.
extern THREAD_LOCAL const struct openmp_runtime *team_openmp;

void openmp_start(void);

const struct openmp_runtime *openmp_loaded_late(enum openmp_entry entry, const void *code);

// Returns a runtime that has the entry, or ends the process as the loader would.
static inline const struct openmp_runtime *openmp_runtime_of(enum openmp_entry entry, const void *code) {
    return linked_openmp.entries[entry] ? &linked_openmp : openmp_loaded_late(entry, code);
}

#define OPENMP_NEXT(runtime, name) ((__typeof__(&name))(runtime)->entries[ENTRY_##name])
