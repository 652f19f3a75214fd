// The Python frames of a stack. lib/python reads them, and is loaded only into a process that holds a CPython.
#pragma once

#include <ucontext.h>

#include "base/system.h"
#include "store/xf_python.h"
#include "unwind/modules.h"

enum { MAX_PYTHON_FRAMES = 512 };

struct python_frame {
    uintptr_t code;
    uint64_t key;    // of its xf_python_code
    uint32_t offset; // in the bytecode
    uint32_t host;   // the index of the native frame that runs it, or their count if that is not among them
};

// Pages that were found readable. It starts as zeros.
struct readable_pages {
    uint32_t tags[256];
};

struct python_stack {
    struct readable_pages *digested; // those of a digest that has just read the same frames, for one reading; or NULL
    unsigned count;
    enum xf_cut cut;                               // 0 when the outermost frame was reached
    struct python_frame frames[MAX_PYTHON_FRAMES]; // innermost first
};

struct unwinder;

// What the library offers. A signal handler may call all of it.
struct python_reader {
    // Adds at most so many frames to a stack that has just been unwound. False if they are half built.
    bool (*read)(struct unwinder *unwinder, unsigned most, struct readable_pages *known_or_null);
    // Changes with any of the thread's frames and their instructions. 0 when it has none.
    uint64_t (*digest)(struct readable_pages *pages);
    // Returns the size of the record of a frame's code, and fills in all but its header if it has so much room.
    size_t (*describe)(const struct python_frame *frame, struct xf_python_code *record, size_t room);
    // Lets one of its own reads that has faulted go on. False for any other fault.
    bool (*survive_fault)(ucontext_t *context);
};

// What the library is told.
struct python_program {
    unsigned minor;
    void *(*find)(const char *symbol);
    bool (*is_readable)(uintptr_t address);
    xf_code evaluator; // _PyEval_EvalFrameDefault, less its cold part
    size_t evaluator_size;
};

// Its one export. NULL for an unknown version or build.
const struct python_reader *pat_python_start(const struct python_program *program);

// NULL in most processes. entry/python_load.c sets these.
extern const struct python_reader *python_reader;
extern const struct module *python_module;

// A program may close the library that it embeds, and open it again.
static inline bool python_is_readable(void) {
    return __builtin_expect(__atomic_load_n(&python_reader, __ATOMIC_ACQUIRE) != NULL, false) &&
           python_module->is_loaded && python_module->was_searched_for_python && module_is_stable(python_module);
}

static inline uint64_t python_digest(struct readable_pages *pages) {
    return python_is_readable() ? python_reader->digest(pages) : 0;
}

// Signals must wait meanwhile.
void python_unwind(struct unwinder *unwinder, unsigned callers);
