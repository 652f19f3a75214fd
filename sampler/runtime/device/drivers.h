// The threads that make requests, and what they did while operations ran. The caller holds the layer's lock.
#pragma once

#include "device/coverage.h"
#include "device/device.h"
#include "thread/thread.h"

// Makes the thread a driver, and with it the process's first. NULL when there is no memory.
struct driver *driver_of(struct thread *thread);

// Marks the samples and the sleeps that fell in a time when some device worked.
void drivers_mark_busy(struct interval busy);

// Charges the requests that waited on these queues for an operation whose turn this was. Returns their time.
uint64_t drivers_charge_waits(struct interval turn, queue_set queues);

// Whether some thread has forgotten what it did at that time.
bool drivers_have_forgotten(uint64_t ns);

void drivers_restart(void);
