// A burst begins with a sample in a loop that has a twin, or in something that the loop has called. The interrupted
// thread is moved to the same place in the twin, and so are the return addresses of its nearest callers, so that the
// burst goes on as those calls return. A twin with no room in the log leads straight back, so a return that comes late
// does no harm.
//
// Each loop's bursts thin out as its samples mount up. The first thread counts those by itself, and the rest together.
#include "trace/burst.h"

#include <sys/mman.h>

#include "base/text.h"
#include "job/settings.h"
#include "trace/trace_parts.h"

enum {
    NEAREST_FRAMES = 8,
    COUNTED_LOOPS = 2048, // more than these share counts
    FULL_RANKS = 16,      // the others have sparser bursts
    FIRST_SAMPLES = 3,    // of a loop, whose bursts may take twice the share
    SHARE = 600,          // the rest may take 1/600 of a thread's time
    GRACE_NS = 400000,    // and this much more
    ANSWER_TICKS = 2000000000,
};

static struct {
    const struct probe_descriptor *descriptor;
    uint64_t plan;
    uintptr_t code;
} with_twins[MAX_TRACED_MODULES];
static unsigned last_with_twins;
static bool is_on, is_forced;
static uint32_t (*samples_in)[2]; // for each loop: of the first thread, and of the rest

static uintptr_t address_in(const int32_t *field) {
    return (uintptr_t)field + (uintptr_t)(intptr_t)*field;
}

void bursts_bind(struct probe_descriptor *module) {
    if (module->from_copies.count + module->from_old.count == 0)
        return;
    if (!samples_in && !(samples_in = map_memory(COUNTED_LOOPS * sizeof *samples_in)))
        return;
    module->log_offset = probe_local_offset() + LOCAL_LOG;
    module->pace = probe_pace;
    with_twins[module->index].descriptor = module;
    with_twins[module->index].code = address_in(&module->from_copies.base);
    __atomic_store_n(&with_twins[module->index].plan, module->plan, __ATOMIC_RELEASE);
    last_with_twins = module->index > last_with_twins ? module->index : last_with_twins;
    is_forced = setting_lists(SETTING_BURSTS, "all");
    is_on = is_forced || (setting_lists(SETTING_BURSTS, "1") && settings.overhead_limit != 0);
}

void bursts_resume_in_child(void) {
    if (samples_in)
        SYSTEM(madvise, samples_in, COUNTED_LOOPS * sizeof *samples_in, MADV_DONTNEED); // zeros, with no copy made
    burst_log_resume_in_child();
}

static const struct probe_door *search(const struct probe_doors *table, uintptr_t address) {
    const struct probe_door *doors = (const struct probe_door *)address_in(&table->first);
    uintptr_t from = address - address_in(&table->base);
    for (uint32_t low = 0, high = table->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (doors[middle].from == from)
            return &doors[middle];
        if (doors[middle].from < from)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

// A place that the thread is at or will return to, and the same in a twin.
struct move {
    uintptr_t *slot; // of the return address, or NULL
    uintptr_t to;
    unsigned loop;
    unsigned events;
};

// A library has the plan of the probe object that is attached to it. That stays loaded for as long as the library does.
static bool find_door(const struct module *module, uintptr_t address, struct move *move) {
    for (unsigned i = 1; i <= last_with_twins; i++) {
        uint64_t plan = __atomic_load_n(&with_twins[i].plan, __ATOMIC_ACQUIRE);
        const struct module *holder = plan && plan == module->record->plan ? module_at(with_twins[i].code) : NULL;
        if (!holder || holder->record->plan != plan || !module_is_stable(holder))
            continue;
        const struct probe_descriptor *descriptor = with_twins[i].descriptor;
        const struct probe_switch *switches = (const struct probe_switch *)(descriptor + 1);
        const struct probe_door *door =
            search(&descriptor->from_copies, address) ?: search(&descriptor->from_old, address);
        if (!door || (door->after && switches[door->after - 1].state != XF_REMOVED))
            continue;
        move->to = with_twins[i].code + door->to;
        move->loop = door->loop ? door->loop + i * (COUNTED_LOOPS / 7) : 0;
        move->events = door->events;
        return true;
    }
    return false;
}

// Goes up the stack for as long as each return address is plainly where a call has put it. Pat's own wrappers know a
// call by its return address, so it stops at those.
static unsigned find_moves(const struct thread *thread, const struct unwinder *sample, ucontext_t *context,
                           struct move *moves) {
    uintptr_t registers[REGISTER_COUNT];
    registers_of_context(registers, context);
    uintptr_t address = registers[REGISTER_PC], *slot = NULL;
    bool can_return = registers[REGISTER_STACK] >= thread->stack.low && !cpu_checks_returns();
    unsigned count = 0;
    for (unsigned i = 0; i < sample->frame_count && i < NEAREST_FRAMES; i++) {
        const struct module *module = module_at(address);
        if (!module || module_code(module, address) != sample->frames[i].code ||
            text_after(base_name(module->info.dlpi_name), "libpat"))
            break;
        moves[count].slot = slot;
        if (find_door(module, address, &moves[count]))
            count++;
        else if (count > 0)
            break;
        slot = sample->frames[i].return_slot;
        bool is_on_stack = (uintptr_t)slot >= registers[REGISTER_STACK] && (uintptr_t)slot < thread->stack.high;
        if (!is_on_stack)
            slot = i == 0 && !slot ? context_link(context) : NULL;
        if (!can_return || !slot || sample->frames[i].is_signed)
            break;
        address = *slot - 1;
    }
    return count;
}

// A burst is due when the count has no more than a few significant bits. It stands for the samples since the last one.
static unsigned weight_at(uint32_t samples) {
    unsigned ranks_apart = store->pe_count / FULL_RANKS + 1;
    int bits = store->pe % ranks_apart == 0 ? 2 : 1;
    int spare = samples > 1 ? 32 - __builtin_clz(samples - 1) - bits : 0;
    unsigned gap = spare > 0 ? 1u << spare : 1;
    return samples % gap == 0 ? gap : 0;
}

static bool can_afford(const struct thread *thread, uint32_t samples) {
    uint64_t share = thread->record->cpu_ns / SHARE;
    return thread->trace.burst.spent_ns <= GRACE_NS + (samples <= FIRST_SAMPLES ? 2 * share : share);
}

// A twin would run past the breakpoints in the usual code. Asking costs as much as a burst, so an answer is kept a
// while.
static bool is_debugged(void) {
    static uint64_t asked_at;
    static bool answer;
    if (asked_at && ticks() - asked_at < ANSWER_TICKS)
        return answer;
    char status[512];
    const char *field = read_file("/proc/self/status", status, sizeof status) > 0 ? status : "";
    while (*field && !text_after(field, "\nTracerPid:\t"))
        field++;
    answer = *field && *text_after(field, "\nTracerPid:\t") != '0';
    asked_at = ticks();
    return answer;
}

// Returns how many samples a burst that began now would stand for, or 0 if none is due.
static unsigned count_sample(const struct thread *thread, unsigned loop) {
    if (is_forced)
        return 1;
    uint32_t *count = &samples_in[loop % COUNTED_LOOPS][thread->record->number > 0];
    uint32_t samples = __atomic_load_n(count, __ATOMIC_RELAXED) + 1;
    unsigned weight = weight_at(samples);
    if (weight && !can_afford(thread, samples))
        return 0; // it stays due
    __atomic_store_n(count, samples, __ATOMIC_RELAXED);
    return weight;
}

void burst_begin(struct thread *thread, const struct unwinder *sample, ucontext_t *context) {
    if (!is_on || !probe_local.state)
        return;
    burst_end(thread);
    struct move moves[NEAREST_FRAMES];
    unsigned count = find_moves(thread, sample, context, moves), innermost = 0;
    while (innermost < count && !moves[innermost].loop)
        innermost++;
    struct burst *burst = &thread->trace.burst;
    if (innermost == count || !(burst->weight = count_sample(thread, moves[innermost].loop)))
        return;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if ((!is_forced && is_debugged()) || !burst_log_open(thread, moves[innermost].events))
        return;
    for (const struct move *move = moves; move < moves + count; move++) {
        if (move->slot)
            *move->slot = move->to + 1;
        else
            context_move_to(context, move->to);
    }
    burst->node = store_id(thread->trace.top->node);
    burst->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

void burst_end(struct thread *thread) {
    if (is_on && thread->trace.top && thread->trace.burst.first)
        burst_log_close(thread);
}
