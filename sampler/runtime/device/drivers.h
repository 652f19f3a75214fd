// The threads that make requests, and what they did while operations ran. The caller holds the layer's lock.
#pragma once

#include "device/coverage.h"
#include "device/device.h"
#include "thread/thread.h"

// Makes the thread a driver, and with it the process's first. NULL when there is no memory.
struct driver *driver_of(struct thread *thread);

// Marks the samples and the sleeps that fell in some times when a device worked. Those do not overlap.
void drivers_mark_busy(const struct interval *busy, unsigned count);

// The time that an operation had to itself on some queues, and how long requests waited for it.
struct turn {
    struct interval interval;
    queue_set queues;
    uint64_t awaited_ns;
};

// Charges the requests that waited on those queues, and adds their times to the turns.
void drivers_charge_waits(struct turn *turns, unsigned count);

// Whether some thread has forgotten what it did at that time.
bool drivers_have_forgotten(uint64_t ns);

void drivers_restart(void);
