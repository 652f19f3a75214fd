// The files that the program reads and writes, and calls that are charged to them.
#pragma once

#include <sys/types.h>

#include "callpath/call.h"

// The label of a file's name. Past a bound, all further files share one. Zero when the raw file is full.
EXPORT xf_id pat_file_label(const char *path);

// The label of what a descriptor is open on. Zero unless that is a regular file or a standard stream.
xf_id file_of_descriptor(int descriptor);

// Whether bytes have been recorded for the descriptor.
bool file_is_known(int descriptor);

// To be called when a descriptor may have come to mean something else.
void file_forget_descriptor(int descriptor);
void file_forget_descriptors(unsigned first, unsigned last);

// A fork holds it.
extern struct lock files_lock;

struct file_call {
    struct call call;
    int64_t ticks_before;
};

#define FILE_CALL_BEGIN(wrapped) file_call_begin(wrapped, __builtin_dwarf_cfa())

static inline struct file_call file_call_begin(struct wrapped *wrapped, void *cfa) {
    struct file_call file_call = {pat_call_enter(wrapped, cfa), 0};
    if (file_call.call.node)
        file_call.ticks_before = file_call.call.node->values[XF_TICKS];
    call_start_clock(file_call.call);
    return file_call;
}

// Ends the call, and charges it to the file unless that is zero. A negative size counts as none.
static inline void file_call_end(struct file_call file_call, xf_id file, enum xf_file_value direction, int64_t size) {
    struct call call = file_call.call;
    call_stop_clock(call);
    struct xf_node *node = call.node && file ? pat_call_detail(call.node, XF_FILE, file, XF_FILE_VALUES) : NULL;
    if (node) {
        node->values[XF_FILE_CALLS]++;
        node->values[XF_FILE_TICKS] += call.node->values[XF_TICKS] - file_call.ticks_before;
        node->values[direction] += size > 0 ? size : 0;
    }
    call_leave(call);
}

// Evaluates a call that moves bytes through a descriptor and returns their number.
#define RECORD_TRANSFER(name, descriptor, direction, transfer)                                                         \
    ({                                                                                                                 \
        static struct wrapped wrapped = {name, "IO", 0, 0};                                                            \
        xf_id file = file_of_descriptor(descriptor);                                                                   \
        struct file_call file_call = file ? FILE_CALL_BEGIN(&wrapped) : (struct file_call){0};                         \
        ssize_t moved = transfer;                                                                                      \
        file_call_end(file_call, file, direction, moved);                                                              \
        moved;                                                                                                         \
    })
