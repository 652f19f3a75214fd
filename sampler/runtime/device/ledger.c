#include "device/ledger.h"

#include "base/text.h"
#include "device/brief_lock.h"
#include "device/drivers.h"
#include "store/metadata.h"

enum { MOST_DEVICES = 256, MOST_NAMES = 8192, NAME_SLOTS = 2 * MOST_NAMES, COPIES_KEPT = 4096 };

// A forked child keeps these, as it does the labels.
static struct known {
    unsigned device_count;
    struct xf_device devices[MOST_DEVICES];
    unsigned name_count;
    struct {
        uint64_t hash;
        xf_id label;
    } names[NAME_SLOTS];
} * known;

static struct ledger {
    struct tree tree;
    struct activity {
        struct coverage operations;
        struct coverage kernels;
    } * activities[MOST_DEVICES];
    uint64_t copies[COPIES_KEPT];
    // Until a second device is used, the first one's operations serve for this.
    struct coverage any_device;
    struct activity *first_device;
    bool has_several;
    unsigned unmarked_count;
    struct interval unmarked[MOST_RUNS]; // times in which some device worked
} * ledger;

unsigned ledger_generation;

static struct brief_lock lock;

bool ledger_lock(void) {
    if (!process_is_measured || store->ending != XF_UNFINISHED || brief_lock_is_own(&lock))
        return false;
    brief_lock_take(&lock);
    known = known ?: map_memory(sizeof *known);
    ledger = ledger ?: map_memory(sizeof *ledger);
    if (known && ledger)
        return true;
    ledger_unlock();
    return false;
}

void ledger_unlock(void) {
    brief_lock_release(&lock);
}

void devices_restart(void) {
    ledger = NULL;
    ledger_generation++;
    drivers_restart();
    ledger_unlock();
}

static xf_id label_of(const char *text, bool may_add) {
    uint64_t hash = text_hash(0, text);
    unsigned slot = hash % NAME_SLOTS;
    while (known->names[slot].label && known->names[slot].hash != hash)
        slot = (slot + 1) % NAME_SLOTS;
    if (!known->names[slot].label && may_add) {
        known->names[slot].hash = hash;
        known->names[slot].label = metadata_add_text(XF_TEXT_LABEL, text);
        known->name_count++;
    }
    return known->names[slot].label;
}

xf_id ledger_label(const char *name) {
    return label_of(name, known->name_count < MOST_NAMES && store_has_room(ROOM_FOR_STACKS))
               ?: label_of("(other kernels)", true);
}

int pat_device_add(const struct device_facts *facts) {
    if (!ledger_lock())
        return NO_DEVICE;
    bool has_room = known->device_count < MOST_DEVICES;
    struct xf_device added = {.number = known->device_count,
                              .source = label_of(facts->source, has_room),
                              .name = label_of(facts->name, has_room),
                              .identity = label_of(facts->identity, has_room),
                              .on_node = facts->on_node,
                              .flags = facts->flags};
    unsigned number = 0;
    while (number < known->device_count &&
           (known->devices[number].source != added.source || known->devices[number].identity != added.identity))
        number++;
    if (number == known->device_count && has_room)
        known->devices[known->device_count++] = added;
    ledger_unlock();
    return number < MOST_DEVICES ? (int)number : NO_DEVICE;
}

static bool put_to_use(int device) {
    if (device < 0 || (unsigned)device >= known->device_count)
        return false;
    if (ledger->activities[device])
        return true;
    struct writer writer = {0};
    struct xf_device *record = store_reserve(&writer, (enum xf_type)XF_DEVICE, sizeof *record);
    struct activity *activity = record ? map_memory(sizeof *activity) : NULL;
    if (!activity)
        return false;
    known->devices[device].record = record->record;
    *record = known->devices[device];
    store_commit(&writer, &record->record);
    activity->operations.device = activity->kernels.device = (unsigned)device;
    activity->kernels.covered = XF_BY_KERNELS;
    ledger->activities[device] = activity;
    if (known->devices[device].flags & XF_IS_HOST)
        return true;
    if (ledger->first_device && !ledger->has_several)
        coverage_copy(&ledger->any_device, &ledger->first_device->operations, XF_BY_ANY_DEVICE);
    ledger->has_several = ledger->first_device != NULL;
    ledger->first_device = ledger->first_device ?: activity;
    return true;
}

static struct xf_node *below_root(enum xf_device_kind kind, uint64_t key, uint64_t detail, unsigned value_count) {
    if (!ledger->tree.root && !tree_start(&ledger->tree, store_id(threads->record)))
        return NULL;
    return tree_child(&ledger->tree, ledger->tree.root, (enum xf_kind)kind, key, detail, value_count);
}

struct xf_node *ledger_sync(xf_id place, const struct wrapped *call) {
    return below_root(XF_SYNC, place, call ? (uint64_t)call->name_label << 32 | call->group_label : 0, XF_SYNC_VALUES);
}

static struct xf_node *shape_below(struct xf_node *parent, const struct operation *operation) {
    const enum xf_kind kind = (enum xf_kind)XF_SHAPE;
    uint64_t digest = operation->memory;
    for (unsigned i = 0; i < 3; i++)
        digest = mix(mix(digest + 1, operation->grid[i]), operation->block[i]);
    struct xf_node *shape = tree_find(parent, kind, digest | 1, 0);
    if (shape)
        return shape;
    if (parent->values[0] >= XF_MOST_SHAPES || !store_has_room(ROOM_FOR_FRAMES))
        return tree_child(&ledger->tree, parent, kind, 0, 0, XF_SHAPE_VALUES);
    if (!(shape = tree_child(&ledger->tree, parent, kind, digest | 1, 0, XF_SHAPE_VALUES)))
        return NULL;
    parent->values[0]++;
    shape->values[XF_MEMORY] = operation->memory;
    for (unsigned i = 0; i < 3; i++) {
        shape->values[XF_GRID + i] = (int64_t)operation->grid[i];
        shape->values[XF_BLOCK + i] = (int64_t)operation->block[i];
    }
    return shape;
}

struct xf_node *ledger_shape(const struct request *request, const struct operation *operation) {
    if (!put_to_use(operation->device))
        return NULL;
    xf_id name = 0;
    if (operation->sort == XF_KERNEL)
        name = request->kernel_label ?: operation->label ?: operation->name ? ledger_label(operation->name) : 0;
    uint64_t detail = (uint64_t)request->call_label << 32 | (unsigned)operation->device << 8 | operation->sort;
    struct xf_node *node = below_root(XF_OPERATION, (uint64_t)request->place << 32 | name, detail, 1);
    return node ? shape_below(node, operation) : NULL;
}

bool ledger_is_repeat(const struct operation *copy) {
    uint64_t digest = mix(mix(mix(copy->sort, copy->host), copy->bytes), (uint64_t)copy->device);
    uint64_t *set = &ledger->copies[digest % (COPIES_KEPT / 2) * 2];
    if (set[0] == digest || set[1] == digest)
        return true;
    set[1] = set[0];
    set[0] = digest;
    return false;
}

static void mark_busy(void) {
    drivers_mark_busy(ledger->unmarked, ledger->unmarked_count);
    ledger->unmarked_count = 0;
}

static inline void note_busy(struct interval part) {
    if (ledger->unmarked_count == COUNT_OF(ledger->unmarked))
        mark_busy();
    ledger->unmarked[ledger->unmarked_count++] = part;
}

void ledger_add_runs(struct run *runs, unsigned count) {
    uint64_t known_ns = NEVER; // the drivers know what they did since
    for (struct run *run = runs; run < runs + count; run++) {
        struct activity *activity = ledger->activities[run->request->device];
        struct interval ran = {run->start_ns, run->end_ns};
        if (ran.start_ns < known_ns && !drivers_have_forgotten(ran.start_ns))
            known_ns = ran.start_ns;
        if (ran.start_ns < activity->operations.horizon_ns || ran.start_ns < known_ns)
            store_count_loss((enum xf_loss)XF_LOSS_LATE);
        if (run->request->is_kernel)
            coverage_add(&activity->kernels, ran, NULL);
        if (ledger->has_several && !(known->devices[run->request->device].flags & XF_IS_HOST))
            coverage_add(&ledger->any_device, ran, note_busy);
        bool is_sole = activity == ledger->first_device && !ledger->has_several;
        run->start_ns = coverage_add(&activity->operations, ran, is_sole ? note_busy : NULL);
    }
    mark_busy();
}
