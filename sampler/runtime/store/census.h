// Counts, in the header, the pages that hold something, so that a reader can tell when a file system has lost one.
// A signal handler may call all of these.
#pragma once

#include "store/xf.h"

// Counts a block whose first page is no longer blank.
void census_add_block(void);
// Begins to watch the further pages of a large block.
void census_watch(const struct xf_block *block, uint32_t size);
// Looks at a few of those that were blank so far.
void census_renew(void);
// Looks at them all.
void census_finish(void);
// In a forked child, whose store is empty.
void census_restart(void);
