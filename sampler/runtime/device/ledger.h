// The records of the process's devices and of their operations. Any thread writes them, under the one lock.
#pragma once

#include "device/coverage.h"
#include "device/device.h"

// False, and not locked, once nothing is recorded, or in a signal handler that has interrupted the holder.
bool ledger_lock(void);
void ledger_unlock(void);

// A forked child's requests are of a later one than those that it has inherited.
extern unsigned ledger_generation;

// Kernels beyond a limit share one. Zero when the file is full.
xf_id ledger_label(const char *name);

// These find or add a node, and give NULL when the file is full.
struct xf_node *ledger_sync(xf_id place, const struct wrapped *call);
struct xf_node *ledger_shape(const struct request *request, const struct operation *operation);

// Whether a copy like this one has been counted before.
bool ledger_is_repeat(const struct operation *copy);

// Adds the last operations of some requests to the busy times of their devices. Each one's start becomes the time
// since when its device had idled.
void ledger_add_runs(struct run *runs, unsigned count);
