// Reading CPython's objects through pointers that may lead anywhere.
#pragma once

#include "lib/python/load.h"
#include "unwind/python.h"

// A row of python.def, less what only pat-stack needs.
struct layout {
    uint8_t minor;
    enum { COUNTED, CFRAME, MARKED } linking;
    uint8_t top, cframe_top, cframe_outer;
    uint8_t caller, code, instruction, owner;
    uint8_t name, file, first_line, line_table, code_size;
    uint8_t ascii_text, other_text;
};

#define PYTHON(...)
#include "tables/python.def"
#undef PYTHON

extern struct python_program program;
extern struct layout layout;
extern uintptr_t code_type, string_type, bytes_type;

// A loop that a compiler knew would become a call to libc's memset, which uses vector registers.
static inline void pages_forget(struct readable_pages *pages) {
    for (volatile uint32_t *tag = pages->tags; tag < pages->tags + COUNT_OF(pages->tags); tag++)
        *tag = 0;
}

// Asks the kernel about each page once. A set holds two, or a frame and its code might take turns in it.
static inline bool page_is_readable(struct readable_pages *pages, uintptr_t page) {
    const size_t sets = COUNT_OF(pages->tags) / 2;
    uint32_t *set = &pages->tags[page % sets * 2];
    uintptr_t tag = page / sets + 1;
    if (set[0] == tag || set[1] == tag)
        return true;
    if (!program.is_readable(page * SMALLEST_PAGE))
        return false;
    set[1] = set[0];
    set[0] = (uint32_t)tag;
    return true;
}

// With no list of pages, the pointer is trusted.
static inline bool can_read(struct readable_pages *pages, uintptr_t start, size_t size) {
    if (!start || start % sizeof start || start + size < start)
        return false;
    for (uintptr_t page = start / SMALLEST_PAGE; pages && page <= (start + size - 1) / SMALLEST_PAGE; page++)
        if (!page_is_readable(pages, page))
            return false;
    return true;
}

static inline bool is_object(struct readable_pages *pages, uintptr_t object, size_t size, uintptr_t type) {
    return can_read(pages, object, size) && load(object + PYTHON_TYPE) == type;
}

// A digest of what a code object's record holds.
uint64_t code_key(struct readable_pages *pages, uintptr_t code);

// A quicker one, of the addresses and the ends of those parts. It trusts the pointers in the code object.
uint64_t code_mark(uintptr_t code);

size_t code_describe(const struct python_frame *frame, struct xf_python_code *record, size_t room);
