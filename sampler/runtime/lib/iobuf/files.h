// The buffered files, and which descriptors lead to them. None of these changes errno.
#pragma once

#include "buffer.h"

// Nothing is buffered before this.
void files_start(void);

// NULL unless the descriptor leads to one.
struct file *file_of(int descriptor);

// For a descriptor that is new. The rule may be NULL.
void files_opened(int descriptor, const struct rule *rule, const char *name);
void files_duplicated(int old, int descriptor);

// Before it is closed. Returns a late error, or 0.
int files_forget(int descriptor);
void files_forget_range(unsigned first, unsigned last);

// Its file is mapped, which outlasts the descriptor, so it is not buffered again.
void files_shun(int descriptor);

// A reason that is not worth printing.
#define FOR_NO_FAULT ""

// These concern all that are open.
void files_settle(unsigned directions);
void files_stand_aside(const char *reason);
void files_report(void);

// The same, if the descriptor can carry word from one process to another.
void files_settle_for(int descriptor, unsigned directions);

// While the steps add up to more than 0, no new file is buffered.
void files_pause(int step);
void files_stop(const char *reason);

// After this no lock is taken, since the runtime may stop a thread that holds one.
void files_end(void);

// In the child of a fork.
void files_restart(void);
