// Unwinding at every call would cost as much as a short MPI message does. But a program makes its
// calls from few stacks, and a stack is the same as before if its return addresses are where they
// were. So each stack is unwound once, and after that recognised with one load for each frame. Under Python all lines
// have the same return addresses, so a digest of its frames must agree too. Generated code may be replaced under the
// same addresses, so its stacks are filed apart, where only the slow path looks, and that checks the code.
#include "callpath/call.h"

#include "base/own_stack.h"
#include "callpath/callers.h"
#include "callpath/log.h"
#include "callpath/path.h"
#include "job/settings.h"
#include "store/message.h"
#include "store/metadata.h"
#include "unwind/generated.h"

static const uintptr_t *return_slot(uintptr_t cfa) {
    return (const uintptr_t *)cfa - 1;
}

static bool is_on_own_stack(const struct thread *thread, uintptr_t cfa) {
    return range_holds(thread->stack, (uintptr_t)return_slot(cfa));
}

// An exception or a longjmp may have left the guard behind, but then the wrapper's frame is gone.
bool frame_is_inside(const struct thread *thread, uintptr_t cfa, uintptr_t guard, uintptr_t return_address) {
    if (!guard)
        return false;
    bool is_comparable = is_on_own_stack(thread, guard) == is_on_own_stack(thread, cfa);
    if (is_comparable && cfa >= guard)
        return false;
    bool is_mapped = is_on_own_stack(thread, guard) || is_readable((uintptr_t)return_slot(guard));
    return is_mapped && *return_slot(guard) == return_address;
}

// Where a call pushes nothing, the next one need not overwrite a wrapper's return address. But return addresses then
// lie in frame records, each with the address of the one before, and the chain passes over a wrapper that has gone.
bool wrapper_has_gone(const struct thread *thread, uintptr_t cfa, uintptr_t guard) {
    const uintptr_t record_size = 2 * sizeof(uintptr_t);
    if (!HAS_LINK_REGISTER || !is_on_own_stack(thread, cfa) || !is_on_own_stack(thread, guard))
        return HAS_LINK_REGISTER && !guard; // a sample may have just found that out
    while (cfa < guard) {
        uintptr_t outer = return_slot(cfa)[-1] + record_size;
        if (outer <= cfa || outer % sizeof outer || !is_on_own_stack(thread, outer))
            return false; // some code has another use for the frame pointer
        cfa = outer;
    }
    return cfa > guard && module_at(strip_signature(*return_slot(cfa)));
}

bool stack_lacks_wrapper(const struct thread *thread, const struct unwinder *unwinder, uintptr_t guard) {
    if (!guard || !is_on_own_stack(thread, guard))
        return false;
    for (unsigned i = 0; i < unwinder->frame_count; i++) {
        const struct frame *frame = &unwinder->frames[i];
        if (frame->cfa >= guard && is_on_own_stack(thread, frame->cfa))
            return i < unwinder->frame_count - (unwinder->cut != 0) && frame_anchor(frame) != guard &&
                   is_on_own_stack(thread, unwinder->frames[0].cfa);
    }
    return false;
}

static bool is_inside_call(const struct thread *thread, uintptr_t cfa) {
    return frame_is_inside(thread, cfa, thread->callers.guard.cfa, thread->callers.guard.return_address);
}

const struct xf_node *call_around(const struct thread *thread, uintptr_t frame) {
    return is_inside_call(thread, frame) ? thread->callers.guard.node : NULL;
}

static const uint64_t in_generated_code = 0x5a17ed << 8;

// All else that a call's path depends on.
static inline __attribute__((always_inline)) uint64_t situation_of(const struct thread *thread, uint64_t python) {
    const struct trace_state *trace = &thread->trace;
    uint64_t innermost = trace_depth(trace) ? store_id(trace->open[trace_depth(trace) - 1].node) : 0;
    return (innermost << 32 | thread->team) ^ modules_generation * 0x9e3779b97f4a7c15 ^ python;
}

// The slots of a stack that has changed may lie anywhere in the present frames.
__attribute__((no_sanitize_address)) static bool matches(const struct known_stack *known, const struct wrapped *wrapped,
                                                         uintptr_t cfa, uint64_t situation) {
    if (known->cfa != cfa || known->wrapped != wrapped || known->situation != situation)
        return false;
    for (unsigned i = 0; i < known->frame_count; i++)
        if (*known->returns[i].slot != known->returns[i].address)
            return false;
    return true;
}

static void remember(struct thread *thread, const struct unwinder *unwinder, struct known_stack *known,
                     unsigned wrapper) {
    bool may_change = false;
    known->frame_count = 0;
    for (unsigned i = wrapper; i + 1 < unwinder->frame_count && known->frame_count < CHECKED_FRAMES; i++) {
        uintptr_t cfa = frame_anchor(&unwinder->frames[i]);
        if (cfa < known->cfa || !is_on_own_stack(thread, cfa))
            break;
        known->returns[known->frame_count].slot = return_slot(cfa);
        known->returns[known->frame_count++].address = *return_slot(cfa);
        may_change |= generated_may_change(*return_slot(cfa) - 1);
    }
    known->situation ^= may_change ? in_generated_code : 0;
    // On a coroutine's stack nothing can be checked later.
    if (known->frame_count == 0)
        known->cfa = 0;
}

bool wrapped_label(struct wrapped *wrapped) {
    if (!__atomic_load_n(&wrapped->name_label, __ATOMIC_ACQUIRE)) {
        wrapped->group_label = wrapped->group ? metadata_add_text(XF_TEXT_LABEL, wrapped->group) : 0;
        xf_id label = wrapped->group_label || !wrapped->group ? metadata_add_text(XF_TEXT_LABEL, wrapped->name) : 0;
        __atomic_store_n(&wrapped->name_label, label, __ATOMIC_RELEASE);
    }
    return wrapped->name_label != 0;
}

static struct known_stack *set_of(const struct callers *callers, uintptr_t cfa, uint64_t python) {
    return callers->known[mix(cfa + python, *return_slot(cfa)) & (callers->set_count - 1)];
}

static bool double_sets(struct callers *callers) {
    unsigned count = 2 * callers->set_count ?: FIRST_KNOWN_SETS;
    const size_t each = sizeof *callers->known;
    if (count > MOST_KNOWN_SETS || (callers->set_count && space_is_scarce()) ||
        !space_grow(&callers->space, count * each, MOST_KNOWN_SETS * each))
        return false;
    callers_forget_stacks(callers);
    callers->known = (void *)callers->space.start;
    callers->set_count = count;
    return true;
}

static struct known_stack *make_room(struct callers *callers, uintptr_t cfa, uint64_t python) {
    for (unsigned way = 0; callers->set_count && way < KNOWN_WAYS; way++)
        if (!set_of(callers, cfa, python)[way].cfa)
            return &set_of(callers, cfa, python)[way];
    if (double_sets(callers))
        return set_of(callers, cfa, python);
    return callers->set_count ? &set_of(callers, cfa, python)[mix(0, callers->evictions++) % KNOWN_WAYS] : NULL;
}

struct new_stack {
    struct thread *thread;
    struct wrapped *wrapped;
    uintptr_t cfa;
    uint64_t python;
    uintptr_t registers[REGISTER_COUNT];
    struct xf_node *node;
};

static void record_stack(void *argument) {
    struct new_stack *new_stack = argument;
    struct thread *thread = new_stack->thread;
    struct callers *callers = &thread->callers;
    struct wrapped *wrapped = new_stack->wrapped;
    if ((wrapped && !wrapped_label(wrapped)) ||
        (!callers->tree.root && !tree_start(&callers->tree, store_id(thread->record))))
        return;
    struct unwinder *unwinder = unwinder_take();
    if (!unwinder)
        return;
    const unsigned own_frames = 6;
    unsigned depth = settings.callers + own_frames;
    unwinder->python.digested = &callers->python_pages;
    unwind(unwinder, new_stack->registers, thread->stack, depth < MAX_FRAMES ? depth : MAX_FRAMES - 1);
    unsigned wrapper = 0;
    while (wrapper < unwinder->frame_count && unwinder->frames[wrapper].cfa < new_stack->cfa)
        wrapper++;
    struct xf_node *node = path_insert(thread, &callers->tree, unwinder, wrapper + 1);
    if (wrapped)
        node = tree_child(&callers->tree, node, XF_CALL, wrapped->name_label, wrapped->group_label, XF_WRAPPED_VALUES);
    struct known_stack *known = node ? make_room(callers, new_stack->cfa, new_stack->python) : NULL;
    if (known) {
        known->cfa = new_stack->cfa;
        known->wrapped = wrapped;
        known->situation = situation_of(thread, new_stack->python);
        known->node = node;
        remember(thread, unwinder, known, wrapper);
    }
    unwinder_give_back(unwinder);
    new_stack->node = node;
}

static inline __attribute__((always_inline)) const struct known_stack *find_known(const struct thread *thread,
                                                                                  const struct wrapped *wrapped,
                                                                                  uintptr_t cfa, uint64_t python,
                                                                                  uint64_t filing) {
    if (!thread->callers.set_count)
        return NULL;
    const struct known_stack *set = set_of(&thread->callers, cfa, python);
    uint64_t situation = situation_of(thread, python) ^ filing;
    for (const struct known_stack *known = set; known < set + KNOWN_WAYS && known->cfa; known++)
        if (matches(known, wrapped, cfa, situation))
            return known;
    return NULL;
}

static inline __attribute__((always_inline)) struct xf_node *
known_node(const struct thread *thread, const struct wrapped *wrapped, uintptr_t cfa, uint64_t python) {
    const struct known_stack *known = find_known(thread, wrapped, cfa, python, 0);
    return known ? known->node : NULL;
}

static bool has_same_code(const struct known_stack *known) {
    for (unsigned i = 0; i < known->frame_count; i++)
        if (generated_has_changed(known->returns[i].address - 1))
            return false;
    return true;
}

static __attribute__((noinline)) struct xf_node *add_stack(struct thread *thread, struct wrapped *wrapped,
                                                           uintptr_t cfa, uint64_t python) {
    const struct known_stack *known = find_known(thread, wrapped, cfa, python, in_generated_code);
    if (known && has_same_code(known))
        return known->node;
    struct new_stack new_stack = {thread, wrapped, cfa, python, {0}, NULL};
    registers_here(new_stack.registers);
    on_own_stack(record_stack, &new_stack);
    return new_stack.node;
}

// With nothing wrapped, it finds the node of the caller.
static inline __attribute__((always_inline)) struct xf_node *find_node(struct thread *thread, struct wrapped *wrapped,
                                                                       uintptr_t cfa) {
    uint64_t python = python_digest(&thread->callers.python_pages);
    return known_node(thread, wrapped, cfa, python) ?: add_stack(thread, wrapped, cfa, python);
}

void pat_call_log_end(void) {
    struct guard *guard = &current_thread->callers.guard;
    guard->is_logged = false;
    uint64_t now = guard->ended ? window_ticks_at(guard->ended) : ticks();
    if (guard->is_poll)
        log_poll(current_thread, guard->node, window_ticks_at(guard->began), now);
    else
        log_end(current_thread, guard->node, now);
}

void callers_abandon(struct callers *callers) {
    if (!__atomic_exchange_n(&callers->guard.cfa, 0, __ATOMIC_ACQUIRE))
        return;
    if (current_thread && callers == &current_thread->callers && callers->guard.is_logged) {
        pat_log_expect_nothing();
        pat_call_log_end();
    }
    struct xf_node *node = callers->guard.node;
    if (node && node->values[XF_TICKS] < 0) {
        stop_clock(&node->values[XF_TICKS], window_clock());
        node->values[XF_UNTIMED]++;
    }
}

static inline void hold_guard(struct guard *guard, uintptr_t cfa) {
    guard->return_address = *return_slot(cfa);
    guard->node = NULL;
    guard->is_untimed = guard->has_hidden_call = false;
    guard->repeats_left = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    guard->cfa = cfa;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

// False inside another wrapped call, which holds it.
static inline bool take_guard(struct thread *thread, uintptr_t cfa) {
    struct guard *guard = &thread->callers.guard;
    if (guard->cfa) {
        guard->has_hidden_call = is_inside_call(thread, cfa) && !wrapper_has_gone(thread, cfa, guard->cfa);
        if (guard->has_hidden_call)
            return false;
        callers_abandon(&thread->callers);
    }
    hold_guard(guard, cfa);
    return true;
}

static __attribute__((noinline)) struct call enter_in_log(struct thread *thread, struct xf_node *node) {
    struct guard *guard = &thread->callers.guard;
    guard->is_poll = false;
    guard->ended = 0;
    guard->began = window_clock();
    guard->is_logged = log_begin(thread, node, window_ticks_at(guard->began));
    return (struct call){node, guard};
}

static inline struct call enter(struct thread *thread, struct xf_node *node) {
    node->values[XF_CALLS]++;
    return settings.logs_calls ? enter_in_log(thread, node) : (struct call){node, &thread->callers.guard};
}

static __attribute__((noinline)) struct call enter_with_care(struct wrapped *wrapped, void *frame) {
    struct thread *thread = current_thread;
    uintptr_t cfa = (uintptr_t)frame;
    if (!thread || is_sharing_clone())
        return (struct call){0};
    struct guard *guard = &thread->callers.guard;
    if (!window_is_recording())
        return (struct call){NULL, is_inside_call(thread, cfa) ? NULL : guard};
    if (!take_guard(thread, cfa))
        return (struct call){0};
    struct xf_node *node = guard->node = find_node(thread, wrapped, cfa);
    if (node)
        return enter(thread, node);
    guard->cfa = 0;
    store_count_loss(XF_LOSS_NO_SPACE);
    return (struct call){NULL, guard};
}

// The usual case calls nothing, and so saves few registers. That shows in the time of a short message.
struct call pat_call_enter(struct wrapped *wrapped, void *frame) {
    struct thread *thread = current_thread;
    if (!thread || thread->callers.guard.cfa || own_stack_user || python_reader ||
        *pat_window.commands != pat_window.plain || pat_window.due_ticks != NEVER || !store_is_recording())
        return enter_with_care(wrapped, frame);
    struct guard *guard = &thread->callers.guard;
    hold_guard(guard, (uintptr_t)frame);
    struct xf_node *node = guard->node = known_node(thread, wrapped, (uintptr_t)frame, 0);
    if (!node) {
        __atomic_store_n(&guard->cfa, 0, __ATOMIC_RELEASE);
        return enter_with_care(wrapped, frame);
    }
    return enter(thread, node);
}

void pat_call_allow_repeats(const struct wrapped *wrapped) {
    enum { REPEATS = 255 };
    struct thread *thread = current_thread;
    struct guard *guard = &thread->callers.guard;
    // With no guard, what another tool's wrapper passes on would count a second time.
    if (guard->has_hidden_call || !guard->cfa)
        return;
    if (settings.logs_calls) // a repeat would be neither in the log nor counted as missing from it
        return;
    if (python_reader) // it may come from another line
        return;
    static struct xf_node *const no_holder;
    struct xf_node *const *holder = thread->trace.top ? &thread->trace.top->node : &no_holder;
    guard->repeat = (struct repeat){wrapped, guard->cfa, guard->return_address, guard->node, holder, *holder};
    guard->repeats_left = REPEATS;
}

static uint64_t ticks_of_timing_a_call(void) {
    enum { TRIALS = 8 };
    static uint64_t cost;
    if (!cost) {
        uint64_t start = ticks();
        for (int i = 1; i < 2 * TRIALS; i++)
            ticks();
        cost = (ticks() - start) / TRIALS;
    }
    return cost;
}

// Calls are timed, or not, for a whole period between two samples. A cut within the period would
// always leave the sample in its untimed part, and the timed part would count twice.
static void apply_limit(struct callers *callers) {
    // Polls lose little by an estimate, since they never sleep. The rest of the limit is left to traced functions.
    static const unsigned divisors[FREQUENT_SORTS] = {
        [FREQUENT_POLL] = 10, [FREQUENT_MESSAGE] = 2, [FREQUENT_LIBRARY] = 2};
    enum { ALWAYS_AFFORDABLE = 50000, WHOLE_RUN = 100 * 100 };
    uint64_t limit = callers->sampled_ticks / WHOLE_RUN * (uint64_t)settings.overhead_limit;
    for (enum frequent sort = 0; sort < FREQUENT_SORTS; sort++) {
        uint64_t calls = callers->guard.timed_calls[sort];
        callers->guard.is_over_limit[sort] =
            calls > ALWAYS_AFFORDABLE && calls * ticks_of_timing_a_call() > limit / divisors[sort];
    }
}

static bool is_in_repeat(const struct repeat *repeat, const struct unwinder *sample) {
    for (unsigned i = 0; repeat->node && i + 1 < sample->frame_count; i++)
        if (frame_anchor(&sample->frames[i]) == repeat->cfa)
            return *return_slot(repeat->cfa) == repeat->return_address;
    return false;
}

void callers_sample(struct thread *thread, const struct unwinder *unwinder, uintptr_t stack_pointer, uint64_t samples) {
    struct callers *callers = &thread->callers;
    uint64_t ticks_per_microsecond = (store->last_ticks - store->start_ticks) / (store->elapsed_ns / MICROSECOND + 1);
    uint64_t sampled_ticks = samples * (settings.interval_ns / MICROSECOND) * ticks_per_microsecond;
    callers->sampled_ticks += sampled_ticks;
    if (python_reader)
        callers->python_pages = (struct readable_pages){0};
    if (is_inside_call(thread, stack_pointer)) {
        if (callers->guard.is_untimed)
            callers->guard.node->values[XF_TICKS] += (int64_t)sampled_ticks;
    } else {
        callers_abandon(callers);
        if (is_in_repeat(&callers->guard.repeat, unwinder))
            callers->guard.repeat.node->values[XF_TICKS] += (int64_t)sampled_ticks;
    }
    if (settings.overhead_limit != OVERHEAD_OFF)
        apply_limit(callers);
}

struct xf_node *pat_call_detail(struct xf_node *parent, enum xf_kind kind, uint64_t key, unsigned value_count) {
    return tree_child(&current_thread->callers.tree, parent, kind, key, 0, value_count);
}

static void warn_of_full_table(void *unused) {
    (void)unused;
    warn("there is no memory to follow more blocks, so the bytes held are too few; raise ulimit -v or -d");
}

void *pat_call_map_table(size_t size) {
    void *table = size <= space_allowance() ? map_memory(size) : NULL;
    if (!table)
        on_own_stack(warn_of_full_table, NULL);
    return table;
}

void pat_call_unmap_table(void *table, size_t size) {
    unmap_memory(table, size);
}

struct xf_node *call_site(struct thread *thread, uintptr_t cfa, enum xf_kind kind, uint64_t key, uint64_t detail) {
    struct callers *callers = &thread->callers;
    // The guard keeps the wrapped calls of a signal handler out of the tree.
    bool takes_guard = take_guard(thread, cfa);
    struct xf_node *caller = find_node(thread, NULL, cfa);
    struct xf_node *node = caller && kind ? tree_child(&callers->tree, caller, kind, key, detail, 0) : caller;
    if (takes_guard)
        __atomic_store_n(&callers->guard.cfa, 0, __ATOMIC_RELEASE);
    return node;
}

const struct xf_node *call_place(struct thread *thread, uintptr_t cfa) {
    const struct guard *guard = &thread->callers.guard;
    bool is_own_call = guard->cfa == cfa && guard->return_address == *return_slot(cfa);
    return is_own_call || is_inside_call(thread, cfa) ? guard->node : call_site(thread, cfa, 0, 0, 0);
}

bool callers_hide(void *cfa) {
    return current_thread && take_guard(current_thread, (uintptr_t)cfa);
}

void callers_show(void) {
    __atomic_store_n(&current_thread->callers.guard.cfa, 0, __ATOMIC_RELEASE);
}

void callers_forget(struct callers *callers) {
    if (!callers->tree.root)
        return;
    callers->tree.root = NULL;
    callers->guard = (struct guard){0};
    callers_forget_stacks(callers);
}
