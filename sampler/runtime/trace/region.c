// Programs often begin a region in one function and end it in another, such as timer_start and
// timer_stop. So unlike a call, a region does not end with its frame. In a sample it belongs to the
// innermost frame that has not returned since, which is where that stack parts from the one that began
// it. On the shadow stack it belongs to the innermost open call, and moves out when that returns.
#include "trace/trace_parts.h"

#include "base/own_stack.h"
#include "base/text.h"
#include "callpath/callers.h"
#include "store/message.h"
#include "store/metadata.h"
#include "trace/region.h"

enum { MAX_LABELS = 4096, LABEL_SLOTS = 2 * MAX_LABELS, LONGEST_LABEL = 255 };

static struct known_label {
    uint64_t hash;
    xf_id label;
} * labels; // LABEL_SLOTS of them, from the first region on
static unsigned label_count;
static xf_id other_label;
struct lock regions_lock;

struct complaint {
    const char *pattern;
    va_list arguments;
};

static void print_complaint(void *argument) {
    struct complaint *complaint = argument;
    char text[3 * LONGEST_LABEL];
    format_list(text, sizeof text, complaint->pattern, complaint->arguments);
    warn_from_first_rank(text);
}

__attribute__((format(printf, 1, 2))) static void complain(const char *pattern, ...) {
    static bool has_complained;
    if (__atomic_test_and_set(&has_complained, __ATOMIC_RELAXED))
        return;
    struct complaint complaint = {.pattern = pattern};
    va_start(complaint.arguments, pattern);
    on_own_stack(print_complaint, &complaint);
    va_end(complaint.arguments);
}

static const char *name_of(const struct region *region) {
    return region->label ? ((const struct xf_text *)store_at(region->label))->text : "#";
}

struct label {
    const char *text;
    int length;
};

// Fortran pads its strings with blanks.
static struct label trimmed(const char *text, size_t length) {
    length = length < LONGEST_LABEL ? length : LONGEST_LABEL;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return (struct label){text ?: "", (int)length};
}

static uint64_t hash_of(struct label label) {
    uint64_t hash = 0xcbf29ce484222325;
    for (int i = 0; i < label.length; i++)
        hash = (hash ^ (unsigned char)label.text[i]) * 0x100000001b3;
    return hash;
}

static struct known_label *slot_of(uint64_t hash) {
    for (uint64_t slot = hash >> 32;; slot++) {
        uint64_t known = __atomic_load_n(&labels[slot % LABEL_SLOTS].hash, __ATOMIC_ACQUIRE);
        if (!known || known == hash)
            return &labels[slot % LABEL_SLOTS];
    }
}

static xf_id add_label(uint64_t hash, const struct region *region, struct label label) {
    char name[LONGEST_LABEL + 16];
    if (region->is_pushed)
        FORMAT(name, "#%.*s", label.length, label.text);
    else
        FORMAT(name, "#%d%s%.*s", (int)region->key, label.length ? "." : "", label.length, label.text);
    lock_take(&regions_lock);
    struct known_label *known = slot_of(hash);
    if (!known->hash && label_count < MAX_LABELS && (known->label = metadata_add_text(XF_TEXT_LABEL, name))) {
        label_count++;
        __atomic_store_n(&known->hash, hash, __ATOMIC_RELEASE);
    }
    xf_id result = known->label ?: other_label ?: (other_label = metadata_add_text(XF_TEXT_LABEL, "#(other regions)"));
    lock_release(&regions_lock);
    return result;
}

static xf_id label_of(const struct region *region, struct label label) {
    static struct space table;
    if (!labels && !space_grow(&table, LABEL_SLOTS * sizeof *labels, LABEL_SLOTS * sizeof *labels))
        return 0;
    if (!labels)
        __atomic_store_n(&labels, (struct known_label *)table.start, __ATOMIC_RELEASE);
    uint64_t hash = mix(mix(1, region->key), region->is_pushed ? 0 : hash_of(label)) | 1;
    const struct known_label *known = slot_of(hash);
    return __atomic_load_n(&known->hash, __ATOMIC_ACQUIRE) == hash ? known->label
                                                                   : other_label ?: add_label(hash, region, label);
}

// It sets a range's key apart from the API's ids.
#define RANGE ((uint64_t)1 << 63)

static bool is_range(const struct region *region) {
    return !region->is_pushed && region->key & RANGE;
}

static void open_region(struct thread *thread, struct region region, uintptr_t cfa) {
    struct regions *regions = &thread->regions;
    region.cfa = cfa;
    region.site = call_site(thread, cfa, 0, 0, 0);
    regions->open[regions->depth] = region;
    keep_order();
    regions->depth++;
    open_regions(thread);
}

static bool begin(struct region region, struct label label) {
    struct thread *thread = current_thread;
    if (!thread)
        return true;
    struct regions *regions = &thread->regions;
    if (regions->depth == MAX_OPEN_REGIONS) {
        complain("%u regions are open, the innermost %s, so those inside it are ignored; is %s missing?",
                 regions->depth, name_of(&regions->open[regions->depth - 1]),
                 is_range(&region) ? "a range's end" : "a PAT_region_end");
        regions->excess++;
        return false;
    }
    if (!trace_take_guard(thread, region.cfa))
        return false;
    close_calls_below(thread, region.cfa);
    struct region named = is_range(&region) ? (struct region){.key = hash_of(label), .is_pushed = true} : region;
    region.label = label_of(&named, label);
    open_region(thread, region, region.cfa);
    if (regions->timed == regions->depth)
        thread->trace.top->node->values[XF_CALLS] += window_is_open();
    else
        store_count_loss(trace_depth(&thread->trace) == MAX_OPEN_CALLS ? XF_LOSS_TOO_DEEP : XF_LOSS_NO_SPACE);
    trace_drop_guard(thread);
    return true;
}

bool region_begin(int id, const char *label, size_t length, void *frame) {
    return begin((struct region){.key = (unsigned)id, .cfa = (uintptr_t)frame}, trimmed(label, length));
}

bool region_push(const char *text, size_t length, void *frame) {
    struct label label = trimmed(text, length);
    return begin((struct region){.key = hash_of(label), .is_pushed = true, .cfa = (uintptr_t)frame}, label);
}

static uint64_t range_key(const void *owner, uint64_t id) {
    return mix(mix(1, (uintptr_t)owner), id) | RANGE;
}

void pat_range_begin(const void *owner, const char *text, void *frame) {
    begin((struct region){.key = range_key(owner, 0), .cfa = (uintptr_t)frame}, trimmed(text, text_length(text)));
}

static void catch_up(struct thread *thread, uintptr_t frame) {
    if (regions_have_stops(&thread->regions) && trace_take_guard(thread, frame))
        trace_drop_guard(thread);
}

// The upper half of an id tells the thread.
uint64_t pat_range_start(const char *text, void *frame) {
    struct thread *thread = current_thread;
    if (!thread)
        return 0;
    catch_up(thread, (uintptr_t)frame);
    uint64_t id = (uint64_t)store_id(thread->record) << 32 | ++thread->regions.started;
    unsigned excess = thread->regions.excess;
    bool has_begun =
        begin((struct region){.key = range_key(NULL, id), .cfa = (uintptr_t)frame}, trimmed(text, text_length(text)));
    thread->regions.excess = excess; // its end is known by the id
    return has_begun ? id : 0;
}

// Ends one region. Those inside it go on, below the ones around it; but of the API's, a mismatch ends those too.
static bool close_region(struct thread *thread, unsigned index, uintptr_t cfa) {
    struct regions *regions = &thread->regions;
    const struct region ended = regions->open[index];
    unsigned depth = regions->depth;
    bool is_nested = true;
    close_regions(thread, index);
    for (const struct region *inner = &regions->open[index + 1]; inner < &regions->open[depth]; inner++) {
        if (is_range(&ended) || is_range(inner)) {
            open_region(thread, *inner, cfa);
        } else if (is_nested) {
            complain("region %s was ended while %s was open inside it, so both were ended; regions must nest",
                     name_of(&ended), name_of(&regions->open[depth - 1]));
            is_nested = false;
        }
    }
    return is_nested;
}

// Above the innermost match, or 0.
static unsigned depth_of(const struct regions *regions, bool is_pushed, bool is_any, uint64_t key) {
    unsigned depth = regions->depth;
    while (depth > 0 &&
           !(regions->open[depth - 1].is_pushed == is_pushed && (is_any || regions->open[depth - 1].key == key)))
        depth--;
    return depth;
}

enum outcome { ENDED, ENDED_WITH_OTHERS, NOT_OPEN };

static enum outcome end_open(struct thread *thread, bool is_pushed, bool is_any, uint64_t key, uintptr_t cfa) {
    if (!thread->regions.depth || !trace_take_guard(thread, cfa))
        return NOT_OPEN;
    enum outcome outcome = NOT_OPEN;
    unsigned depth = depth_of(&thread->regions, is_pushed, is_any, key);
    if (depth > 0) {
        close_calls_below(thread, cfa);
        outcome = close_region(thread, depth - 1, cfa) ? ENDED : ENDED_WITH_OTHERS;
    }
    trace_drop_guard(thread);
    return outcome;
}

static enum outcome end(bool is_pushed, bool is_any, uint64_t key, uintptr_t cfa) {
    struct thread *thread = current_thread;
    if (!thread)
        return ENDED;
    if (!thread->regions.excess)
        return end_open(thread, is_pushed, is_any, key, cfa);
    thread->regions.excess--;
    return ENDED;
}

void pat_range_end(const void *owner, void *frame) {
    end(false, false, range_key(owner, 0), (uintptr_t)frame);
}

enum { FOR_STOPS = 2 }; // a reason to be always_in_c

// Only a thread itself may change its shadow stack. So it is left a note, and kept from every short cut until it has
// read that: its probes come to trace_take_guard, and its wrapped calls look at their stacks anew.
static void post_stop(struct thread *owner, uint64_t key) {
    struct regions *regions = &owner->regions;
    lock_take(&regions_lock);
    if (!regions->stops)
        regions->stops = map_memory(MAX_OPEN_REGIONS * sizeof *regions->stops);
    if (regions->stops &&
        regions->stops_posted - __atomic_load_n(&regions->stops_taken, __ATOMIC_ACQUIRE) < MAX_OPEN_REGIONS) {
        regions->stops[regions->stops_posted % MAX_OPEN_REGIONS] = (struct range_stop){key, window_clock()};
        __atomic_store_n(&regions->stops_posted, regions->stops_posted + 1, __ATOMIC_RELEASE);
    }
    lock_release(&regions_lock);
    uintptr_t reasons = __atomic_or_fetch(&owner->trace.always_in_c, FOR_STOPS, __ATOMIC_SEQ_CST);
    __atomic_compare_exchange_n(&owner->trace.guard, &(uintptr_t){0}, reasons, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_RELAXED);
    callers_forget_stacks(&owner->callers);
}

void pat_range_stop(uint64_t id, void *frame) {
    struct thread *owner = current_thread;
    if (owner && store_id(owner->record) == id >> 32) {
        end_open(owner, false, false, range_key(NULL, id), (uintptr_t)frame);
        return;
    }
    for (owner = id && process_is_measured ? __atomic_load_n(&threads, __ATOMIC_ACQUIRE) : NULL; owner;
         owner = owner->next)
        if (owner->record && store_id(owner->record) == id >> 32)
            post_stop(owner, range_key(NULL, id));
}

static void shift_open_calls(struct trace_state *trace, int64_t ticks) {
    for (unsigned i = 0; i < trace_depth(trace); i++)
        trace->open[i].node->values[XF_TICKS] += ticks;
}

// What was open inside a range goes on outside it, from the moment at which that was stopped.
void take_stops(struct thread *thread) {
    struct regions *regions = &thread->regions;
    __atomic_and_fetch(&thread->trace.always_in_c, ~(uintptr_t)FOR_STOPS, __ATOMIC_SEQ_CST);
    while (regions_have_stops(regions)) {
        struct range_stop stop = regions->stops[regions->stops_taken % MAX_OPEN_REGIONS];
        unsigned depth = depth_of(regions, false, false, stop.key);
        if (depth > 0) {
            int64_t lag = window_clock() - stop.clock;
            shift_open_calls(&thread->trace, -lag);
            remove_region(thread, depth - 1);
            shift_open_calls(&thread->trace, lag);
        }
        __atomic_store_n(&regions->stops_taken, regions->stops_taken + 1, __ATOMIC_RELEASE);
    }
}

bool region_end(int id, void *frame) {
    enum outcome outcome = end(false, false, (unsigned)id, (uintptr_t)frame);
    if (outcome == NOT_OPEN)
        complain("PAT_region_end(%d) is ignored, since its thread has no such region open", id);
    return outcome == ENDED;
}

bool region_pop(const char *text, size_t length, void *frame) {
    struct label label = trimmed(text, length);
    enum outcome outcome = end(true, label.length == 0, hash_of(label), (uintptr_t)frame);
    if (outcome == NOT_OPEN)
        complain("PAT_region_pop(\"%.*s\") is ignored, since its thread has no such region open", label.length,
                 label.text);
    return outcome == ENDED;
}

void regions_check_closed(struct thread *thread) {
    if (thread && thread == current_thread)
        catch_up(thread, (uintptr_t)__builtin_frame_address(0));
    // A forked child may well leave from inside its parent's regions.
    for (unsigned i = thread && process_is_first() ? thread->regions.depth : 0; i-- > 0;)
        if (!is_range(&thread->regions.open[i]))
            complain("region %s was never ended, so it lasts until its thread's end",
                     name_of(&thread->regions.open[i]));
}
