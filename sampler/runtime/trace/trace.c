// Connecting modules and threads to the tracer.
#include "trace/trace_parts.h"

#include <string.h>

#include "control/baselines.h"
#include "job/settings.h"
#include "store/message.h"

#define CHECK_OFFSET(type, field, offset) _Static_assert(offsetof(struct type, field) == (offset), #offset)
CHECK_OFFSET(probe_local, limit, LOCAL_LIMIT);
CHECK_OFFSET(probe_local, state, LOCAL_STATE);
CHECK_OFFSET(probe_local, slots, LOCAL_SLOTS);
CHECK_OFFSET(probe_local, log, LOCAL_LOG);
CHECK_OFFSET(probe_local, trips_left, LOCAL_TRIPS_LEFT);
CHECK_OFFSET(probe_local, trips_wanted, LOCAL_TRIPS_WANTED);
CHECK_OFFSET(probe_local, pace_ticks, LOCAL_PACE_TICKS);
CHECK_OFFSET(probe_local, vectors, LOCAL_VECTORS);
CHECK_OFFSET(trace_state, top, STATE_TOP);
CHECK_OFFSET(trace_state, guard, STATE_GUARD);
CHECK_OFFSET(trace_state, cache, STATE_CACHE);
CHECK_OFFSET(open_call, node, OPEN_NODE);
CHECK_OFFSET(open_call, stack, OPEN_STACK);
CHECK_OFFSET(open_call, limit, OPEN_LIMIT);
CHECK_OFFSET(cached_context, parent, CACHED_PARENT);
CHECK_OFFSET(cached_context, slot, CACHED_SLOT);
CHECK_OFFSET(cached_context, gap, CACHED_GAP);
CHECK_OFFSET(cached_context, node, CACHED_NODE);
CHECK_OFFSET(gap, caller, GAP_CALLER);
CHECK_OFFSET(gap, frame, GAP_FRAME);
CHECK_OFFSET(gap, checks, GAP_CHECKS);
CHECK_OFFSET(gap_check, slot, CHECK_SLOT);
CHECK_OFFSET(gap_check, least, CHECK_LEAST);
CHECK_OFFSET(gap_check, spread, CHECK_SPREAD);
CHECK_OFFSET(xf_node, values[XF_CALLS], NODE_CALLS);
CHECK_OFFSET(xf_node, values[XF_TICKS], NODE_TICKS);
_Static_assert(sizeof(struct open_call) == OPEN_SIZE, "OPEN_SIZE");
_Static_assert(sizeof(struct gap_check) == CHECK_SIZE, "CHECK_SIZE");
_Static_assert(sizeof(struct cached_context) == 1 << CACHED_SIZE_BITS, "CACHED_SIZE_BITS");

THREAD_LOCAL struct probe_local probe_local;

// The first is for the examples that measure the probes.
static struct {
    unsigned number;
    uint64_t plan;
    struct probe_descriptor *descriptor;
} traced[MAX_TRACED_MODULES];
static unsigned traced_count = 1;

enum { SHORTEST_DESCRIPTOR = offsetof(struct probe_descriptor, log_offset) };

static struct probe_descriptor *find_descriptor(const struct dl_phdr_info *module, size_t least_size) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        void *start = (void *)(module->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && segment->p_filesz >= least_size &&
            memcmp(start, PROBE_MAGIC, sizeof PROBE_MAGIC - 1) == 0)
            return start;
    }
    return NULL;
}

uint64_t trace_plan_of(const struct dl_phdr_info *module) {
    const struct probe_descriptor *descriptor = find_descriptor(module, SHORTEST_DESCRIPTOR);
    return descriptor ? descriptor->plan : 0;
}

void trace_bind(const struct dl_phdr_info *module, unsigned number) {
    struct probe_descriptor *descriptor = find_descriptor(module, SHORTEST_DESCRIPTOR);
    if (!descriptor || !settings.tracing)
        return;
    unsigned index = 1;
    while (index < traced_count && (traced[index].number != number || traced[index].plan != descriptor->plan))
        index++;
    if (index == MAX_TRACED_MODULES) {
        warn("%s is sampled but not traced: at most %u files can be", module->dlpi_name, MAX_TRACED_MODULES - 1);
        return;
    }
    traced[index].number = number;
    traced[index].plan = descriptor->plan;
    traced[index].descriptor = descriptor;
    traced_count += index == traced_count;

    // Other threads may be running the module's code: each word is set before those that lead to its use.
    probes_start();
    descriptor->index = index;
    descriptor->enter = probe_enter;
    descriptor->leave = probe_leave;
    intptr_t local = probe_local_offset();
    if (find_descriptor(module, sizeof *descriptor))
        bursts_bind(descriptor);
    __atomic_store_n(&descriptor->limit_offset, local + LOCAL_LIMIT, __ATOMIC_RELEASE);
    __atomic_store_n(&descriptor->slots_offset, local + LOCAL_SLOTS + index * sizeof(void *), __ATOMIC_RELEASE);
    __atomic_store_n(&descriptor->request, probe_request, __ATOMIC_RELEASE);
}

void trace_unbind(struct module *module) {
    struct probe_descriptor *descriptor =
        module_is_stable(module) ? find_descriptor(&module->info, SHORTEST_DESCRIPTOR) : NULL;
    if (!descriptor)
        return;
    // Another thread may be about to jump through this, so it must not be NULL.
    __atomic_store_n(&descriptor->request, probe_example_bare, __ATOMIC_RELEASE);
    __atomic_store_n(&descriptor->slots_offset, PROBE_UNBOUND_OFFSET, __ATOMIC_RELEASE);
    __atomic_store_n(&descriptor->limit_offset, PROBE_UNBOUND_OFFSET, __ATOMIC_RELEASE);
}

struct probe_descriptor *descriptor_numbered(unsigned number) {
    for (unsigned index = 1; index < traced_count; index++)
        if (traced[index].number == number)
            return traced[index].descriptor;
    return NULL;
}

static size_t size_of_counts(const struct probe_descriptor *module) {
    return module->function_count * (sizeof(xf_count) + sizeof(xf_baseline)) +
           module->loop_count * (sizeof(struct xf_loop_slot) + sizeof(struct xf_loop_baselines));
}

struct xf_counting *counting_in(struct xf_slots *slots, const struct probe_descriptor *module) {
    return (struct xf_counting *)((char *)slots->calls + size_of_counts(module));
}

static struct xf_slots *add_slots(const struct thread *thread, const struct probe_descriptor *module) {
    struct writer writer = {.thread = store_id(thread->record)};
    size_t size =
        size_of_counts(module) + sizeof(struct xf_counting) + (module->function_count + module->loop_count + 7) / 8 * 8;
    struct xf_slots *slots = store_reserve(&writer, XF_SLOTS, sizeof *slots + size);
    bool is_kept = slots != NULL;
    if (!is_kept) {
        // Slots that nobody reads still spare the thread from asking again at every call.
        store_count_loss(XF_LOSS_NO_SPACE);
        if (!(slots = map_memory(sizeof *slots + size)))
            return NULL;
    }
    slots->module = traced[module->index].number;
    slots->function_count = module->function_count;
    slots->loop_count = module->loop_count;
    cost_record(slots);
    counting_record(slots, module);
    if (is_kept)
        store_commit(&writer, &slots->record);
    return slots;
}

static struct xf_slots *attach(struct thread *thread, const struct probe_descriptor *module) {
    struct xf_slots **slots = &thread->trace.slots[module->index];
    if (!*slots) {
        signal_mask signals = block_all_signals();
        *slots = *slots ?: add_slots(thread, module);
        if (*slots && !pat_window.is_open)
            baselines_update(*slots);
        restore_signals(signals);
    }
    if (*slots && !probe_local.slots[module->index])
        probe_local.slots[module->index] = (*slots)->calls;
    return *slots;
}

static uint64_t site_key(const struct xf_slots *slots, uint64_t index) {
    return (uint64_t)slots->module << XF_MODULE_SHIFT | index;
}

struct site site_in(struct thread *thread, const struct probe_descriptor *module, unsigned index) {
    struct xf_slots *slots = attach(thread, module);
    return slots ? site_among(slots, module, index) : (struct site){0};
}

struct site site_among(struct xf_slots *slots, const struct probe_descriptor *module, unsigned index) {
    if (index < module->function_count)
        return (struct site){&slots->calls[index], site_key(slots, index), false};
    struct xf_loop_slot *loops = (struct xf_loop_slot *)&slots->calls[module->function_count];
    return (struct site){&loops[index - module->function_count].hits, site_key(slots, index), true};
}

struct site site_of_function(const struct thread *thread, xf_count *count) {
    for (unsigned i = 0; i < traced_count; i++) {
        const struct xf_slots *slots = thread->trace.slots[i];
        if (slots && count >= slots->calls && count < slots->calls + slots->function_count)
            return (struct site){count, site_key(slots, (uint64_t)(count - slots->calls)), false};
    }
    return (struct site){0};
}

void start_shadow_stack(struct thread *thread) {
    struct trace_state *trace = &thread->trace;
    trace->base = (struct open_call){.node = thread->calls.root};
    keep_order();
    trace->top = &trace->base;
    trace->guard = trace->always_in_c = thread->counters.totals || settings.logs_calls;
    trace_follow_team(thread);
}

void trace_thread_begin(struct thread *thread) {
    struct trace_state *trace = &thread->trace;
    if (!settings.tracing)
        return;
    start_shadow_stack(thread);
    gaps_follow_stack(thread);
    trace->first_ticks = trace->first_ticks ?: ticks();
    probe_local.state = trace;
    probe_local.vectors = trace->vectors;
    cost_measure(thread);
}

// The thread keeps its slots, so that what runs after this, such as other keys' destructors, is still counted.
void trace_thread_end(struct thread *thread) {
    if (!thread->trace.top)
        return;
    close_hits_below(thread, thread->stack.high - 1);
    close_all_calls(thread);
    thread->regions.depth = thread->regions.excess = 0;
    probe_local.state = NULL;
    probe_local.vectors = NULL;
}

void trace_follow_team(struct thread *thread) {
    struct trace_state *trace = &thread->trace;
    if (!trace->top)
        return;
    struct tree *calls = &thread->calls;
    trace->guard = (uintptr_t)__builtin_frame_address(0);
    keep_order();
    trace->base.node =
        (thread->team ? tree_child(calls, calls->root, XF_TEAM, thread->team, 0, 1) : NULL) ?: calls->root;
    keep_order();
    trace->guard = trace->always_in_c;
}

// What a forked child needs to open again the calls that it was born in.
static struct {
    uint64_t key;
    uint64_t detail;
    uintptr_t stack;
    enum xf_kind kind;
    unsigned value_count;
} inherited[MAX_OPEN_CALLS];
static unsigned inherited_count;

void trace_leave_parent(struct thread *thread) {
    struct trace_state *trace = &thread->trace;
    inherited_count = trace_depth(trace);
    for (unsigned i = 0; i < inherited_count; i++) {
        const struct xf_node *node = trace->open[i].node;
        inherited[i].key = node->key;
        inherited[i].detail = node->kind == XF_REGION ? 0 : node->detail;
        inherited[i].stack = trace->open[i].stack;
        inherited[i].kind = node->kind;
        inherited[i].value_count = node->record.words - sizeof *node / 8;
    }
    if (trace->top)
        memset(trace, 0, sizeof *trace);
    memset(&probe_local, 0, sizeof probe_local);
}

void trace_resume_in_child(struct thread *thread) {
    counting_resume_in_child();
    bursts_resume_in_child();
    trace_thread_begin(thread);
    if (thread->regions.depth > 0)
        start_shadow_stack(thread);
    thread->regions.timed = 0;
    for (unsigned i = 0; i < thread->regions.depth; i++)
        thread->regions.open[i].site = NULL;
    for (unsigned i = 0; i < inherited_count; i++) {
        struct xf_node *node = tree_child(&thread->calls, thread->trace.top->node, inherited[i].kind, inherited[i].key,
                                          inherited[i].detail, inherited[i].value_count);
        if (!node)
            break;
        open_node(thread, node, inherited[i].stack);
    }
}
