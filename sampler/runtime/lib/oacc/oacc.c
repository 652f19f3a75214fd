// OpenACC, through its profiling interface. The types and numbers are those of the specification, version 2.6.
#include "device/construct.h"
#include "device/openacc.h"
#include "queued.h"

enum event {
    ENTER_DATA_START = 10,
    ENTER_DATA_END,
    EXIT_DATA_START,
    EXIT_DATA_END,
    UPDATE_START,
    UPDATE_END,
    COMPUTE_START,
    COMPUTE_END,
    LAUNCH_START,
    LAUNCH_END,
    UPLOAD_START,
    UPLOAD_END,
    DOWNLOAD_START,
    DOWNLOAD_END,
    WAIT_START,
    WAIT_END,
};

enum { DEVICE_HOST = 2, MAX_DEVICES = 64, SYNCHRONOUS = -2 };

struct profile {
    int event, valid_bytes, version;
    int device_type, device_number, thread;
    long queue;
};

struct details {
    int event, valid_bytes, parent, is_implicit;
    void *tool;
    const char *name;
    union {
        struct {
            size_t bytes;
            const void *host;
        };
        struct {
            size_t gangs, workers, vector_length;
        };
    };
};

static struct wrapped compute = {.name = "acc compute", .group = "OACC"}, data = {.name = "acc data", .group = "OACC"};

static __thread struct construct construct;
static __thread unsigned depth; // of directives: a compute construct has those for its data inside
static __thread bool computes;

static int device_of(const struct profile *profile) {
    static struct known_device gpus[MAX_DEVICES], host;
    int number = profile->device_number;
    if (profile->device_type == DEVICE_HOST)
        return DEVICE_ONCE(&host, pat_device_add(&(struct device_facts){"OACC", "host", "host", 0, XF_IS_HOST}));
    if ((unsigned)number >= MAX_DEVICES)
        return NO_DEVICE;
    return DEVICE_ONCE(&gpus[number], construct_add_gpu("OACC", "GPU", number, 0));
}

static void launch(const struct profile *profile, struct operation operation, void *cfa) {
    struct wrapped *call = computes ? &compute : &data;
    if ((operation.device = device_of(profile)) == NO_DEVICE)
        return;
    if (profile->device_type == DEVICE_HOST || profile->queue == SYNCHRONOUS)
        construct_launch(&construct, call, operation, cfa);
    else
        queued_launch(profile->queue, call, &operation, cfa);
}

// On the host nothing is launched or copied, and a compute construct is its kernel.
static void on_start(const struct profile *profile) {
    depth++;
    if (profile->event != COMPUTE_START)
        return;
    pat_openacc_set_inside(computes = true);
    if (profile->device_type == DEVICE_HOST)
        launch(profile, (struct operation){.sort = XF_KERNEL}, ANCHOR());
    __asm__ volatile(""); // a tail call would give up the frame that the stack is walked from
}

static void on_end(const struct profile *profile) {
    if (profile->event == COMPUTE_END)
        pat_openacc_set_inside(computes = false);
    if (depth == 0 || --depth == 0)
        construct_finish(&construct);
}

static void on_enqueue(const struct profile *profile, const struct details *details) {
    struct operation operation = {.sort = profile->event == UPLOAD_START ? XF_TO_DEVICE : XF_FROM_DEVICE};
    if (profile->event == LAUNCH_START) {
        operation = (struct operation){
            .sort = XF_KERNEL, .grid = {details->gangs}, .block = {details->workers, details->vector_length}};
    } else {
        operation.bytes = details->bytes;
        operation.host = (uintptr_t)details->host;
    }
    if (profile->device_type != DEVICE_HOST)
        launch(profile, operation, ANCHOR());
    __asm__ volatile("");
}

// A routine such as acc_copyin is in no directive.
static void on_enqueued(void) {
    if (depth == 0)
        construct_finish(&construct);
}

// A wait inside a directive is a part of that. One that is of no queue is for them all.
EXPORT void pat_oacc_wait(bool begins, long queue, void *cfa) {
    if (depth == 0 && begins)
        queued_begin_wait(queue == SYNCHRONOUS ? EVERY_QUEUE : queue, cfa);
    else if (depth == 0)
        queued_end_wait(cfa);
}

static void on_wait(const struct profile *profile) {
    pat_oacc_wait(profile->event == WAIT_START, profile->queue, ANCHOR());
    __asm__ volatile("");
}

EXPORT void acc_register_library(void (*subscribe)(enum event, void *callback, int toggles), void *unsubscribe,
                                 void *look_up) {
    (void)unsubscribe;
    (void)look_up;
    for (enum event start = ENTER_DATA_START; start < DOWNLOAD_END; start += 2) {
        subscribe(start, start < LAUNCH_START ? (void *)on_start : (void *)on_enqueue, 0);
        subscribe(start + 1, start < LAUNCH_START ? (void *)on_end : (void *)on_enqueued, 0);
    }
    subscribe(WAIT_START, on_wait, 0);
    subscribe(WAIT_END, on_wait, 0);
}
