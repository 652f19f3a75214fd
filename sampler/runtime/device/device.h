// The one layer that every source of device activity reports to.
//
//     struct request request;
//     pat_device_begin(&request, REQUEST_LAUNCHES, queue, NULL, ANCHOR());
//     ... the interface takes the kernel ...
//     pat_device_end(&request, true);
//     pat_device_count(&request, &operation);
//     ... later, in any thread, with a copy of the request ...
//     pat_device_ran(&(struct run){&request, start_ns, end_ns}, 1);
//
// Only the first two need the thread that asks. A source that learns what ran only afterwards counts it then, and may
// count and time any number of operations for one request. Times are those of device_clock.
// Nothing here calls a device's runtime or changes errno.
#pragma once

#include "callpath/call.h"
#include "thread/spans.h"

struct device_facts {
    const char *source; // the group of its interface
    const char *name;
    const char *identity; // equal in the processes of a node that use this very device
    unsigned on_node;     // how many of its sort the node has; 0 if unknown
    unsigned flags;       // enum xf_device_flag
};

enum { NO_DEVICE = -1 };

// Its number, which is the same for the same source and identity. A device that runs nothing is in no report.
EXPORT int pat_device_add(const struct device_facts *facts);

// A set of a source's queues. Many queues may share a bit.
typedef uint64_t queue_set;
#define ANY_QUEUE (~(queue_set)0)
#define QUEUE_BIT(number) ((queue_set)1 << (number) % 64)

enum request_flag {
    REQUEST_LAUNCHES = 1,  // on the queue given; with ANY_QUEUE, on one that is unknown
    REQUEST_WAITS = 2,     // for the queues given
    REQUEST_USES_HOST = 4, // what it launches reads or writes the host's memory, so a wait for that is needed
    REQUEST_UNORDERED = 8, // its queue keeps no order
};

// One call of an interface. With no place it is not recorded, and all that follows does nothing.
struct request {
    xf_id place;
    xf_id call_label;
    xf_id kernel_label;
    unsigned flags;
    unsigned generation;
    bool is_call; // it is the whole of a wrapped call, and shares that one's readings of the clock
    bool is_owed; // it has launched, and no operation has been counted yet
    queue_set queues;
    uint64_t began_ns;
    uint64_t ended_ns;
    struct xf_node *sync;     // its own, if it waits
    struct xf_node *needless; // that of the wait before it, if that was
    uint64_t needless_end_ns;
    // Of the operation that was counted last.
    struct xf_node *shape;
    int device;
    unsigned stream;
    bool is_kernel;
};

struct operation {
    enum xf_sort sort;
    int device;
    unsigned stream;  // the interface's number for it, or any that tells it apart
    const char *name; // of a kernel, as its compiler has it; copied; NULL leaves it to be named after its place
    xf_id label;      // in the place of the name, from pat_device_label
    uint64_t grid[3]; // 0 where unknown
    uint64_t block[3];
    uint64_t bytes;
    uintptr_t host; // the address that a copy has there, or 0
    enum xf_memory memory;
};

enum { MOST_RUNS = 32 }; // in one report, which takes a lock and reads the clock

// When the operation ran that was counted last for a request.
struct run {
    struct request *request;
    uint64_t start_ns;
    uint64_t end_ns;
};

// For a source that knows its kernels again, and counts each in the thread that launched it. It may give 0.
EXPORT xf_id pat_device_label(const char *name);

// In the place of call_begin, for a wrapper of an interface's routine. call_end ends it.
EXPORT struct call pat_device_enter(struct wrapped *wrapped, void *cfa);

// cfa is that of such a wrapper, or of a callback. In a callback, call names the
// interface's routine, which then stands in the place of the runtime's own frames; else it is NULL.
EXPORT void pat_device_begin(struct request *request, unsigned flags, queue_set queues, struct wrapped *call,
                             void *cfa);
EXPORT void pat_device_end(struct request *request, bool has_succeeded);
EXPORT void pat_device_count(struct request *request, const struct operation *operation);
EXPORT void pat_device_ran(const struct run *runs, unsigned count);

// In the place of those three, for an operation that ran from the request's beginning until now, while the thread
// waited for it or ran it itself. Such requests have the flag REQUEST_LAUNCHES alone, and may nest.
EXPORT void pat_device_ran_here(struct request *request, const struct operation *operation);

// Names the kernels that this thread launches from now on, through any source. NULL ends that.
EXPORT void pat_device_label_kernels(const char *label);

// Changes the count of the operations that a source has yet to count, or never will.
EXPORT void pat_device_count_dropped(int64_t count);

// For a source that cannot measure. It says what the user may do, once for the job.
EXPORT void pat_device_warn(const char *text);

// In a forked child: what was recorded is the parent's.
void devices_restart(void);
