#include "wrap/trampoline.h"

#include "base/text.h"
#include "callpath/call.h"
#include "store/metadata.h"
#include "thread/thread.h"

// In trampoline_x86.S, which calls the last two functions here.
extern char trampoline_entries[] __attribute__((visibility("hidden")));

static struct trampoline {
    void *target;
    struct wrapped wrapped;
    bool may_block; // so samples cannot stand in for its clock
} * trampolines;
static unsigned trampoline_count;

void *trampoline_to(void *target, const char *name, const char *group, bool may_block) {
    unsigned index = 0;
    // memcpy and memmove may be one function.
    while (index < trampoline_count &&
           !(trampolines[index].target == target && text_equal(trampolines[index].wrapped.name, name)))
        index++;
    if (index == trampoline_count) {
        static struct space table;
        if (!space_grow(&table, (index + 1) * sizeof *trampolines, MAX_TRAMPOLINES * sizeof *trampolines))
            return NULL;
        trampolines = (struct trampoline *)table.start;
        // The caller's own copy of the name goes when the caller is closed.
        xf_id label = metadata_add_text(XF_TEXT_LABEL, name);
        if (!label)
            return NULL;
        const struct xf_text *kept = store_at(label);
        trampolines[trampoline_count++] = (struct trampoline){target, {.name = kept->text, .group = group}, may_block};
    }
    return trampoline_entries + index * TRAMPOLINE_SIZE;
}

struct passage {
    void *target;
    bool is_recorded;
};

// The copy of a shallow caller's arguments reaches past the top of the stack. Asking the kernel about that
// takes as long as fifty calls of sin, so the answer is kept.
static bool can_copy_arguments(struct stack_range stack, uintptr_t cfa) {
    static THREAD_LOCAL uintptr_t readable_end;
    uintptr_t end = cfa + COPIED_ARGUMENT_BYTES;
    bool is_on_stack = cfa >= stack.low && cfa <= stack.high;
    if (is_on_stack && (end <= stack.high || end <= readable_end))
        return true;
    if (!is_readable(end))
        return false;
    if (is_on_stack)
        readable_end = end;
    return true;
}

struct passage trampoline_begin(unsigned index, char *cfa, struct call *call) {
    const struct thread *thread = current_thread;
    bool is_mapped = thread && can_copy_arguments(thread->stack, (uintptr_t)cfa);
    *call = is_mapped ? pat_call_enter(&trampolines[index].wrapped, cfa) : (struct call){0};
    if (trampolines[index].may_block)
        call_start_clock(*call);
    else
        call_start_frequent_clock(*call, FREQUENT_LIBRARY);
    return (struct passage){trampolines[index].target, call->node != NULL};
}

void trampoline_end(const struct call *call) {
    call_end(*call);
}
