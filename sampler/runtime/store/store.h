// Space in this process's raw file. Everything here may be called from a signal handler.
//
// Others can cut or overwrite the file, so what is read back from it may be anything. It may spoil the numbers, but no
// address, bound, divisor or process id is taken from it unchecked.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/interpose.h"
#include "store/xf.h"

// The whole file, from its header on. Its address never changes.
extern struct xf_header *store;
enum { MAX_FILE_SIZE = 256 << 20 };
extern size_t store_capacity;
extern uint32_t store_pages; // handed out so far

// The log's part of those two. It has a part of its own, so that what adds up the totals never lacks room on its
// account.
extern size_t store_log_capacity;
extern uint32_t store_log_pages;
EXPORT extern bool pat_log_is_asked; // for the wrapper libraries

// Makes the store, as private memory with an empty header. backing.h gives it a file.
bool store_open(void);

// False until measuring has started, and once it has failed. Until then there may be no store.
extern bool process_is_measured;

// Whether this is the process that the launcher or the user started, rather than a child.
static inline bool process_is_first(void) {
    return !(store->flags & XF_CHILD);
}

// False in a vfork child, which shares this memory but is not the process that it describes.
bool store_is_own(void);

// It grows ahead of the pages that are handed out, and so does the file.
enum { LEAST_GROWTH = 16 * XF_PAGE };
size_t store_mapped_size(void);
bool store_widen(size_t size);

// Puts private zeros in the place of these pages.
bool store_blank(void *start, size_t size);

// The eighths of the rest of the file that each kind of detail may fill.
enum room { ROOM_FOR_LOG = 2, ROOM_FOR_SITES = 4, ROOM_FOR_STACKS = 6, ROOM_FOR_FRAMES = 7 };

static inline bool store_has_room(enum room room) {
    uint32_t log_pages = __atomic_load_n(&store_log_pages, __ATOMIC_ACQUIRE);
    size_t pages = __atomic_load_n(&store_pages, __ATOMIC_RELAXED) - log_pages;
    return pages * XF_PAGE < (store_capacity - store_log_capacity) / 8 * room;
}

// Lowers the capacity to that of PAT_RT_DATA_LIMIT, before there is a file.
void store_limit(size_t size, bool has_log);

// Appends records to blocks of its own. One flow of control at a time may use it.
struct writer {
    struct xf_block *block;
    xf_id thread;
    uint32_t used;     // of the block
    uint32_t reserved; // for the latest record
};

// Takes so many pages in a row, or as many as the log may still have. NULL when there are none.
void *store_take_for_log(uint32_t *count);

// Makes a block of a page that has been taken.
struct writer store_begin_block(void *page, xf_id thread);

// In a forked child: makes the store private and, but for its header, empty. It ends with this writer's block.
bool store_restart(const struct writer *last);

// Returns a zeroed record, which readers do not see until it is committed. NULL when the file is full.
void *store_reserve(struct writer *writer, enum xf_type type, size_t size);
void store_commit(struct writer *writer, const struct xf_record *record);

// Adds a text, cut to what one page holds. Zero when the file is full.
xf_id store_text(struct writer *writer, enum xf_text_key key, const char *text);
size_t store_text_length(const char *text);

static inline bool store_is_recording(void) {
    return __atomic_load_n(&store->control, __ATOMIC_RELAXED) == XF_RECORDING;
}

static inline xf_id store_id(const void *record) {
    return (xf_id)(((const char *)record - (const char *)store) / 8);
}

static inline void *store_at(xf_id id) {
    return (char *)store + (size_t)id * 8;
}

// Whether so many bytes lie at an id that was read from the file.
static inline bool store_holds(xf_id id, size_t size) {
    return id && (size_t)id * 8 + size <= (size_t)__atomic_load_n(&store_pages, __ATOMIC_RELAXED) * XF_PAGE;
}

static inline void store_count_loss(enum xf_loss loss) {
    __atomic_fetch_add(&store->losses[loss], 1, __ATOMIC_RELAXED);
}
