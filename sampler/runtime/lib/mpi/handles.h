// What the wrappers remember about MPI's objects, for all threads.
#pragma once

#include "base/system.h"
#include "library.h"

static inline void spin_lock(bool *is_locked) {
    while (__atomic_test_and_set(is_locked, __ATOMIC_ACQUIRE))
        SYSTEM(sched_yield, 0);
}

static inline void spin_unlock(bool *is_locked) {
    __atomic_clear(is_locked, __ATOMIC_RELEASE);
}

// The last two are the epochs of a window.
enum handle_kind { COMMUNICATOR = 1, WINDOW, REQUEST, OPEN_FILE, DATATYPE, LINEAGE, GROUP, ACCESS, EXPOSURE };

// The start of a record, which is one block from malloc.
struct entry {
    struct entry *next;
    enum handle_kind kind;
    word handle;
    void *annex; // a second block, freed with it
};

struct entry *handles_find(enum handle_kind kind, word handle);

// Takes over a record. If another thread was first it frees this one, and returns the other.
struct entry *handles_add(struct entry *entry);

// Hands a record back, or NULL.
struct entry *handles_remove(enum handle_kind kind, word handle);

// To be called before the object is freed.
void handles_forget(enum handle_kind kind, word handle);

// Takes out the records of all communicators and windows. They are not freed, as another thread may be reading one.
void handles_abandon_communicators(void);

extern unsigned handles_free_count;

static inline unsigned handles_frees(void) {
    return __atomic_load_n(&handles_free_count, __ATOMIC_ACQUIRE);
}

// A wrapper asks about its arguments after the call, when they have proved valid. But one thread may free
// a type or a communicator while another's call still uses it. since is from handles_frees.
bool handles_search_freed(word handle, unsigned since);

static inline bool handles_was_freed(word handle, unsigned since) {
    return handles_frees() != since && handles_search_freed(handle, since);
}
