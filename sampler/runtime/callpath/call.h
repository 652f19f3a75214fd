// Recording a call to a library function that the runtime wraps.
//
//     static struct wrapped wrapped = {"MPI_Barrier", "MPI"};
//     struct call call = CALL_BEGIN(&wrapped);
//     int result = next(communicator);
//     call_end(call);
//
// The pat_ functions are exported for the wrapper libraries, which are always built with this one.
#pragma once

#include "base/interpose.h"
#include "base/system.h"
#include "callpath/log.h"
#include "control/window.h"
#include "store/store.h"
#include "thread/wrapped_calls.h"

struct wrapped {
    const char *name;
    const char *group;
    xf_id name_label; // these two are filled in at the first call
    xf_id group_label;
};

struct call {
    struct xf_node *node; // XF_CALL, below its callers; NULL when this call is not recorded
    struct guard *guard;  // there without a node, unless another call holds this one
};

// Counts a call and leaves the clock alone. cfa is the wrapper's. A call from inside another
// wrapped one is not recorded, so nothing counts twice.
EXPORT struct call pat_call_enter(struct wrapped *wrapped, void *cfa);

// Finds or adds a child of a call's node, or of such a child. NULL when the file is full.
EXPORT struct xf_node *pat_call_detail(struct xf_node *parent, enum xf_kind kind, uint64_t key, unsigned value_count);

// Memory for a table of the blocks that the program holds. It warns, and returns NULL, rather than crowd the program.
EXPORT void *pat_call_map_table(size_t size);
EXPORT void pat_call_unmap_table(void *table, size_t size);

// Lets the untimed call that is about to be left be repeated by call_repeat.
EXPORT void pat_call_allow_repeats(const struct wrapped *wrapped);

// In a loop that does little but poll, checking the stack would cost more than the poll. So a call that comes
// straight after an untimed one, from the same instruction and depth, is taken to have its callers. This counts
// it if so. It takes no guard, and needs no call_leave.
static inline bool call_repeat(struct guard *guard, const struct wrapped *wrapped, const uintptr_t *cfa) {
    if (!guard || guard->repeats_left <= 0)
        return false;
    const struct repeat *repeat = &guard->repeat;
    if (repeat->cfa != (uintptr_t)cfa || repeat->return_address != cfa[-1] || repeat->wrapped != wrapped ||
        *repeat->holder_slot != repeat->holder)
        return false;
    guard->repeats_left--;
    repeat->node->values[XF_CALLS]++;
    repeat->node->values[XF_UNTIMED]++;
    return true;
}

// A look-up delays a message before it is sent, but not afterwards. So an untimed call from the instruction and depth
// of a precedent is made under that one's node, and entered once it has returned. This gives that node, or NULL.
static inline struct xf_node *call_presume(struct guard *guard, const uintptr_t *cfa) {
    if (!guard || guard->precedent.cfa != (uintptr_t)cfa || guard->precedent.return_address != cfa[-1] || guard->cfa ||
        !guard->is_over_limit[FREQUENT_MESSAGE])
        return NULL;
    guard->return_address = cfa[-1];
    guard->node = guard->precedent.node;
    guard->is_untimed = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    guard->cfa = (uintptr_t)cfa;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return guard->precedent.node;
}

// For a call that has been entered.
static inline void call_set_precedent(struct call call) {
    if (call.node && call.guard->is_untimed)
        call.guard->precedent = (struct precedent){call.guard->cfa, call.guard->return_address, call.node};
}

// Puts the end of the thread's wrapped call in the log.
EXPORT void pat_call_log_end(void);

static inline void call_leave(struct call call) {
    if (!call.node)
        return;
    if (__builtin_expect(call.guard->is_logged, false))
        pat_call_log_end();
    __atomic_store_n(&call.guard->cfa, 0, __ATOMIC_RELEASE);
}

// The log and the totals share each reading of the clock.
static inline void call_start_clock(struct call call) {
    if (call.node)
        call.node->values[XF_TICKS] -= call.guard->is_logged ? call.guard->began : window_clock();
}

// While the clock would cost too much, these calls get their time from the samples that fall in them.
static inline void call_start_frequent_clock(struct call call, enum frequent sort) {
    if (!call.node)
        return;
    if (__builtin_expect(call.guard->is_logged, false)) {
        call.guard->is_poll = sort == FREQUENT_POLL;
        call_start_clock(call);
    } else if (call.guard->is_over_limit[sort]) {
        call.guard->is_untimed = true;
        call.node->values[XF_UNTIMED]++;
    } else {
        call.guard->timed_calls[sort]++;
        call_start_clock(call);
    }
}

// Details may be added after this, and before call_leave.
static inline void call_stop_clock(struct call call) {
    if (call.node && call.node->values[XF_TICKS] < 0)
        stop_clock(&call.node->values[XF_TICKS], call.guard->ended = window_clock());
}

#define CALL_BEGIN(wrapped) call_begin(wrapped, ANCHOR())

static inline struct call call_begin(struct wrapped *wrapped, void *cfa) {
    struct call call = pat_call_enter(wrapped, cfa);
    call_start_clock(call);
    return call;
}

static inline void call_end(struct call call) {
    call_stop_clock(call);
    call_leave(call);
}
