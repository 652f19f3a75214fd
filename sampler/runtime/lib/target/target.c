// OpenMP's target constructs, as OMPT tells of them.
#include "device/target.h"

#include <string.h>
#include <unistd.h>

#include "device/construct.h"

enum { MAX_DEVICES = 256 };
enum { TARGET = 1, ENTER_DATA, EXIT_DATA, UPDATE, NOWAIT = 8 };
enum { TO_DEVICE = 2, FROM_DEVICE, TRANSFER = 7, MEMSET, ASYNC = 16 };

static struct wrapped calls[] = {
    {.name = "omp_target_memcpy", .group = "OMP_TARGET"},
    [TARGET] = {.name = "omp target", .group = "OMP_TARGET"},
    [ENTER_DATA] = {.name = "omp target enter data", .group = "OMP_TARGET"},
    [EXIT_DATA] = {.name = "omp target exit data", .group = "OMP_TARGET"},
    [UPDATE] = {.name = "omp target update", .group = "OMP_TARGET"},
};

static struct device {
    char type[64];    // empty until the runtime has told of it
    bool is_emulated; // the thread that asks runs each operation itself
    struct known_device known;
} devices[MAX_DEVICES];
static unsigned device_count;

static __thread struct construct construct;
static __thread unsigned kind; // an index into calls
static __thread int present_device;
static __thread bool ends_at_once;

static void on_device(int number, const char *type) {
    if ((unsigned)number >= MAX_DEVICES)
        return;
    struct device *device = &devices[number];
    device->is_emulated = type && strncmp(type, "generic", strlen("generic")) == 0;
    __atomic_fetch_add(&device_count, !*device->type, __ATOMIC_RELAXED);
    snprintf(device->type, sizeof device->type, "%s", type && *type ? type : "device");
}

static struct device *device_at(int number) {
    return (unsigned)number < MAX_DEVICES && *devices[number].type ? &devices[number] : NULL;
}

// Each process emulates devices of its own, so none of those is shared.
static int add(struct device *device) {
    if (!device->is_emulated)
        return construct_add_gpu("OMP_TARGET", device->type, (int)(device - devices), device_count);
    char identity[32];
    snprintf(identity, sizeof identity, "%d of %d", (int)(device - devices), getpid());
    return pat_device_add(&(struct device_facts){"OMP_TARGET", device->type, identity, 0, XF_SHARES_MEMORY});
}

static void launch(struct device *device, struct operation operation, void *cfa) {
    if (!device)
        return;
    ends_at_once = device->is_emulated || !kind;
    operation.device = DEVICE_ONCE(&device->known, add(device));
    if (operation.device != NO_DEVICE)
        construct_launch(&construct, &calls[kind], operation, cfa);
}

static void end_operation(void) {
    if (ends_at_once)
        construct_finish(&construct);
}

static void on_construct(bool begins, int its_kind, int device) {
    construct_finish(&construct);
    its_kind &= ~NOWAIT;
    kind = begins && (unsigned)its_kind <= UPDATE ? (unsigned)its_kind : 0;
    present_device = device;
}

// Before OpenMP 6.0 a copy says its direction. Since then, the host is the end that is no device.
static void on_data(bool begins, int operation, void *from, int from_device, void *to, int to_device, size_t bytes,
                    void *cfa) {
    struct device *source = device_at(from_device), *target = device_at(to_device);
    operation &= ~ASYNC;
    bool is_copy = operation == TO_DEVICE || operation == FROM_DEVICE || operation == TRANSFER;
    if (!is_copy && operation != MEMSET)
        return;
    if (!begins)
        end_operation();
    else if (!is_copy || (source && target))
        launch(target, (struct operation){.sort = is_copy ? XF_ON_DEVICE : XF_FILL, .bytes = bytes}, cfa);
    else if (target)
        launch(target, (struct operation){.sort = XF_TO_DEVICE, .bytes = bytes, .host = (uintptr_t)from}, cfa);
    else
        launch(source, (struct operation){.sort = XF_FROM_DEVICE, .bytes = bytes, .host = (uintptr_t)to}, cfa);
}

// It is NULL for a program that was built without -g. A loop asks for the same one again and again.
static const char *name_of(const char *directive) {
    static __thread char known[1024], name[256];
    if (directive && strncmp(directive, known, sizeof known - 1) != 0) {
        char function[200];
        unsigned line = 0;
        snprintf(known, sizeof known, "%s", directive);
        bool has_line = sscanf(directive, ";%*[^;];%199[^;];%u", function, &line) == 2 && line > 0;
        *name = '\0';
        if (has_line)
            snprintf(name, sizeof name, "%s.KERNEL@li.%u", function, line);
    }
    return directive && *name ? name : NULL;
}

// The teams are those that the program asked for, which is 0 or less where it leaves them to the runtime.
static void on_kernel(bool begins, unsigned teams, const char *directive, void *cfa) {
    if (!begins) {
        end_operation();
        return;
    }
    struct operation kernel = {.sort = XF_KERNEL, .name = name_of(directive), .grid = {(int)teams > 0 ? teams : 0}};
    launch(device_at(present_device), kernel, cfa);
}

EXPORT const struct target_events pat_target = {on_device, on_construct, on_data, on_kernel};
