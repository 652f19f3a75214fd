// Records about the process rather than one of its threads: modules, labels and other texts.
// A forked child inherits them under the same ids. Not for the sampling handler.
#pragma once

#include "store/store.h"

// Zero when the file is full.
xf_id metadata_add_text(enum xf_text_key key, const char *text);

// Adds a copy of a record of this size, whose header it fills in. NULL when the file is full.
// The result is in private memory, and stays good whatever becomes of the file.
void *metadata_add(enum xf_type type, const struct xf_record *record, size_t size);

// Writes such a result to the file again, after a change.
void metadata_update(const struct xf_record *record);

// A fork holds it.
extern struct lock metadata_lock;
// In a forked child: replaces the store with private memory that holds the header and these records alone.
bool metadata_restart(void);
