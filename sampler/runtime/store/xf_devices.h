// What devices did. Times are nanoseconds since the start of the process.
#pragma once

#include "store/xf.h"

enum xf_device_type { XF_DEVICE = 40, XF_COVERAGE };

enum xf_device_loss {
    XF_LOSS_UNREPORTED = 14, // operations that no XF_SHAPE counts: still on their way, or dropped
    XF_LOSS_LATE,            // operations reported so late that what they overlapped was partly forgotten
};

enum xf_device_flag { XF_IS_HOST = 1, XF_SHARES_MEMORY = 2 };

// It is written with the device's first operation.
struct xf_device {
    struct xf_record record;
    uint32_t number;
    xf_id source; // these three are labels
    xf_id name;
    xf_id identity;
    uint32_t on_node;
    uint32_t flags;
    uint32_t unused;
};

enum xf_covered { XF_BY_OPERATIONS, XF_BY_KERNELS, XF_BY_ANY_DEVICE };
enum { XF_BINS = 512, XF_FIRST_BIN_NS = 10000000 };

// The time in which at least one operation ran. When the bins no longer reach, a new record with wider ones follows.
struct xf_coverage {
    struct xf_record record;
    uint32_t device; // 0 with XF_BY_ANY_DEVICE, which a process has only once it uses two
    uint32_t covered;
    uint32_t level; // a bin is XF_FIRST_BIN_NS << level wide, and counts in units of 1 << level
    uint64_t total_ns;
    uint64_t first_ns;
    uint64_t last_ns;
    uint32_t bins[XF_BINS];
};

// A place is the XF_CALL, or else the stack, that made a request. It lies in the tree of the thread that did.
enum xf_device_kind {
    // Below a root. key: xf_id of its place above bit 32, and below it that of the kernel's name, or 0. detail: xf_id
    // of the name of a call that is not on the stack above bit 32, the device's number above bit 8, and below that an
    // enum xf_sort. Its one value is the number of its shapes.
    XF_OPERATION = 40,
    // Those of the operations above that had one shape. key: a digest of that, or 0 for all that came after
    // XF_MOST_SHAPES others. values: enum xf_shape_value.
    XF_SHAPE,
    // Below a root: the requests that waited at one place. key: xf_id of the place. detail: xf_id of the name of a call
    // that is not on the stack above bit 32, and below it that of its group. values: enum xf_sync_value.
    XF_SYNC,
    // Below a root. key: xf_id of a sampled stack or of an XF_WAIT. Its one value is how many of those samples, or how
    // many nanoseconds of that wait, passed while some device worked.
    XF_BUSY,
};

enum { XF_MOST_SHAPES = 8 };

enum xf_sort { XF_KERNEL, XF_TO_DEVICE, XF_FROM_DEVICE, XF_ON_DEVICE, XF_FILL };
enum xf_memory { XF_UNKNOWN_MEMORY, XF_PAGEABLE, XF_PINNED };

enum xf_shape_value {
    XF_LAUNCHES,
    XF_DEVICE_NS,
    XF_HOST_NS,    // in the requests that launched them, with any waiting there
    XF_AWAITED_NS, // what hosts' threads waited for them, in whichever request
    XF_BYTES,
    XF_REPEATS,
    XF_REPEATED_BYTES,
    XF_MEMORY,
    XF_GRID,
    XF_BLOCK = XF_GRID + 3,
    XF_TIMED = XF_BLOCK + 3, // how many of the launches have their time
    XF_SHAPE_VALUES,
};

enum xf_sync_value {
    XF_SYNC_AWAITED_NS, // what was charged to operations
    XF_SYNCS,           // the requests that did nothing but wait
    XF_NEEDLESS_SYNCS,
    XF_SYNC_GAP_NS, // from the end of those to the start of the operation that was launched next
    XF_SYNC_VALUES,
};
