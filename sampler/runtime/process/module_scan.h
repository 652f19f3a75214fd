// Following what the loader loads and unloads.
#pragma once

// Brings the list up to date. Not for a signal handler.
void modules_scan(void);

// Binds the probes of every module again, to the raw file of a forked child.
void modules_after_fork(void);

// A fork holds it.
extern struct lock modules_lock;
