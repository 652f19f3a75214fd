// The file behind the store's memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "store/xf.h"

// Puts an empty file behind the store, keeping what the store holds. No other thread may be
// writing. On failure it warns, removes the file and returns false. guard_faults sets up the handler of SIGBUS,
// and is NULL once that has been done.
bool backing_attach(const char *raw_file, void (*guard_faults)(void));
bool backing_is_attached(void);

// Removes the raw file, once nothing more is written to the store.
void backing_remove(void);

// Makes the first size bytes of the store safe to write.
bool backing_reserve(size_t size);

// For pages that are written once: takes all their faults in one step, and afterwards leaves them to the file.
void backing_populate(void *start, size_t size);
void backing_release(void *start, size_t size);

// For the handler of SIGBUS. If the address is in a file that the runtime has mapped, makes it safe to use.
bool backing_fix(void *address);

// In a child that is not measured: leaves the parent's file alone from now on.
void backing_abandon(void);

// Stops measuring if the file has been emptied. Where the raw file is only a copy, renews it if it is old.
void backing_maintain(void);

// The same, however new it is.
void backing_flush(void);

// Maps, to read, the live header of this user's process with that raw file. NULL when there is none.
const struct xf_header *backing_map_header(const char *raw_file);

// Completes the raw file. Warns and returns false when it is lost.
bool backing_close(void);

// In a forked child: the store is private memory again.
void backing_forget(void);
