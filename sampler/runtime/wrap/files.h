// The files that the program reads and writes, and calls that are charged to them.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include "callpath/wait.h"
#include "unwind/generated.h"
#include "unwind/jit.h"

// The label of a file's name. Past a bound, all further files share one. Zero when the raw file is full.
EXPORT xf_id pat_file_label(const char *path);

// The label of what a descriptor is open on. Zero unless that is a regular file or a standard stream.
xf_id file_of_descriptor(int descriptor);

// Whether a descriptor is that of an io_uring, whose transfers the kernel takes from memory.
bool file_is_ring(int descriptor);

// Whether bytes have been recorded for the descriptor.
bool file_is_known(int descriptor);

// To be called when a descriptor may have come to mean something else.
void file_forget_descriptor(int descriptor);
void file_forget_descriptors(unsigned first, unsigned last);

// A fork holds it.
extern struct lock files_lock;

// The files in which the program names the code that it makes.
extern xf_id jit_file_labels[JIT_FILE_KINDS];

struct file_call {
    struct call call;
    int64_t ticks_before;
};

#define FILE_CALL_BEGIN(wrapped) file_call_begin(wrapped, ANCHOR())

static inline struct file_call file_call_begin(struct wrapped *wrapped, void *cfa) {
    struct file_call file_call = {pat_call_enter(wrapped, cfa), 0};
    if (file_call.call.node)
        file_call.ticks_before = file_call.call.node->values[XF_TICKS];
    call_start_clock(file_call.call);
    return file_call;
}

// The node of a call's part in a file. NULL where there is no file, or the call is not recorded.
static inline struct xf_node *file_node(struct call call, xf_id file) {
    return call.node && file ? pat_call_detail(call.node, XF_FILE, file, XF_FILE_VALUES) : NULL;
}

// Stops the call's clock, and gives its time to the file.
static inline struct xf_node *file_take_time(struct file_call file_call, xf_id file) {
    call_stop_clock(file_call.call);
    struct xf_node *node = file_node(file_call.call, file);
    if (node)
        node->values[XF_FILE_TICKS] += file_call.call.node->values[XF_TICKS] - file_call.ticks_before;
    return node;
}

// Ends the call, and charges it to the file unless that is zero. A negative size counts as none.
static inline void file_call_end(struct file_call file_call, xf_id file, enum xf_file_value direction, int64_t size) {
    struct xf_node *node = file_take_time(file_call, file);
    if (node) {
        node->values[XF_FILE_CALLS]++;
        node->values[direction] += size > 0 ? size : 0;
        if (file_call.call.guard->is_logged && direction != XF_FILE_BYTES_MAPPED)
            pat_log_transfer(direction == XF_FILE_BYTES_READ ? XF_LOG_READ : XF_LOG_WRITE, node, size);
    }
    call_leave(file_call.call);
}

// Evaluates a call that moves bytes to or from a file, which may be zero, and returns their number.
#define RECORD_CALL(wrapped, label, direction, transfer)                                                               \
    ({                                                                                                                 \
        xf_id file = label;                                                                                            \
        struct file_call file_call = file ? FILE_CALL_BEGIN(wrapped) : (struct file_call){0};                          \
        ssize_t moved = transfer;                                                                                      \
        file_call_end(file_call, file, direction, moved);                                                              \
        if (file && (file == jit_file_labels[PERF_MAP] || file == jit_file_labels[JITDUMP]))                           \
            generated_names_written();                                                                                 \
        moved;                                                                                                         \
    })

// A call on a regular file has its place and its clock already, so it need be looked at only if it took long.
static inline bool file_wait_begin(struct file_call file_call, struct wrapped *routine, int descriptor, void *cfa) {
    if (!file_call.call.node || descriptor <= STDERR_FILENO)
        return wait_begin(routine, CAUSE_OF_DESCRIPTOR, (uintptr_t)descriptor, cfa);
    current_thread->waits.claims_late = true;
    return false;
}

static inline void file_wait_end(struct file_call file_call, struct wrapped *routine, bool is_waiting, void *cfa) {
    call_stop_clock(file_call.call);
    if (is_waiting) {
        wait_end();
    } else if (file_call.call.node && current_thread) {
        int64_t length = file_call.call.node->values[XF_TICKS] - file_call.ticks_before;
        if (length >= BRIEF_WAIT_TICKS)
            wait_ended(routine, XF_CAUSE_FILE, window_clock() - length, NULL, cfa);
        current_thread->waits.claims_late = false;
    }
}

// The same as RECORD_CALL, for a function's name and a descriptor, and with the time that it blocked.
#define RECORD_TRANSFER(name, descriptor, direction, transfer)                                                         \
    ({                                                                                                                 \
        static struct wrapped wrapped = {name, "IO", 0, 0}, routine = {name, NULL, 0, 0};                              \
        RECORD_CALL(&wrapped, file_of_descriptor(descriptor), direction, ({                                            \
            bool is_waiting = file_wait_begin(file_call, &routine, descriptor, ANCHOR());                              \
            ssize_t size_moved = transfer;                                                                             \
            file_wait_end(file_call, &routine, is_waiting, ANCHOR());                                                  \
            size_moved;                                                                                                \
        }));                                                                                                           \
    })
