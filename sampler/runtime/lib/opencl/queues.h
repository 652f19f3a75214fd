// The program's command queues, and their devices.
#pragma once

#include "api.h"
#include "device/device.h"

struct device {
    handle id;
    int number;
    bool has_offset;
    int64_t offset_ns; // of the host's clock from its own
    struct device *next;
};

// It outlives the queue, whose events may still be asked about, and is taken over by the next one at that address.
struct queue {
    handle id;
    unsigned number;
    struct device *device;
    bool is_in_order;
    bool hides_profiling; // Pat turned that on
    cl_ulong *properties; // as the program gave them, if Pat gave others
    size_t properties_size;
    queue_set awaited; // the other queues that its commands have waited for, since it was last finished
    struct queue *next;
};

extern unsigned queue_count;

// NULL for what is no queue.
struct queue *queue_of(handle id);

// The queues of some events, and those that they wait for.
queue_set queues_of_events(cl_uint count, const handle *events);

// What a query does with the program's buffer.
cl_int give_answer(const void *value, size_t size, size_t room, void *answer, size_t *answer_size);
