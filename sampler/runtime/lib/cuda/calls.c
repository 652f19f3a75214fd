// The runtime is linked statically, so its routines cannot be wrapped. CUPTI calls back as each begins and ends, and
// the routine's own frame then serves as a wrapper's would.
#include "calls.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "api.h"
#include "device/cupti.h"
#include "devices.h"
#include "launches.h"
#include "records.h"

enum meaning {
    NOT_FOLLOWED,
    NOTHING_ELSE,
    RUNS_KERNELS,
    BEGINS_CAPTURE, // from then on a launch only adds to a graph
    ENDS_CAPTURE,
    JOINS_STREAMS,
    SHARES_MEMORY, // the host may then read what a kernel wrote, with no call at all
    ENDS_CONTEXT,
};

enum { MOST_IDS = 2048, NAME_SIZE = 64, NO_STREAM = -1 };

static struct routine {
    struct wrapped wrapped;
    char name[NAME_SIZE];
    unsigned flags;
    enum meaning meaning;
    int stream_offset;
    bool has_ends;
} routines[2][MOST_IDS];

static void *subscriber;
static bool has_joined_streams, shares_memory;

// The runtime calls the driver, and only the outer call is the program's.
static __thread struct current {
    unsigned depth;
    unsigned captures;
    struct call call;
    struct launch launch;
} current;

static bool matches_any(const char *patterns, const char *name) {
    char pattern[NAME_SIZE];
    for (int length; sscanf(patterns, "%63s%n", pattern, &length) == 1; patterns += length)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

static void cut_out(char *name, const char *part) {
    char *start = strstr(name, part);
    if (start)
        memmove(start, start + strlen(part), strlen(start + strlen(part)) + 1);
}

static void classify(struct routine *routine, const char *cupti_name) {
    char *name = routine->name;
    snprintf(name, NAME_SIZE, "%s", cupti_name);
    cut_out(name, "_ptsz");
    cut_out(name, "_ptds");
    bool is_known = false;
    routine->stream_offset = NO_STREAM;
#define ROUTINES(patterns, request_flags, else_means)                                                                  \
    if (!is_known && (is_known = matches_any(patterns, name)))                                                         \
        routine->flags = request_flags, routine->meaning = else_means;
#define STREAM(function, parameter, offset)                                                                            \
    routine->stream_offset = strcmp(name, #function) ? routine->stream_offset : offset;
#define ENDS(function, ...) routine->has_ends |= strcmp(name, #function) == 0;
#include "routines.def"
    char *version = strstr(name, "_v");
    if (version)
        *version = '\0';
    routine->wrapped = (struct wrapped){.name = name + strspn(name, "_"), .group = "CUDA"};
}

// The default stream may wait for all others, and so may any once the program has joined two.
static queue_set queues_of(const struct routine *routine, const char *parameters) {
    if (routine->stream_offset == NO_STREAM || !parameters)
        return ANY_QUEUE;
    uintptr_t stream = *(const uintptr_t *)(parameters + routine->stream_offset);
    bool waits_for_others = routine->flags & REQUEST_WAITS && (has_joined_streams || !stream);
    return waits_for_others ? ANY_QUEUE : QUEUE_BIT(mix(0, stream));
}

static void begin(struct routine *routine, uint32_t domain, const struct callback_data *data) {
    void *frame = pat_cupti_routine_frame(domain == CUPTI_CB_DOMAIN_RUNTIME_API);
    current.call = frame ? pat_device_enter(&routine->wrapped, frame) : (struct call){0};
    struct launch *launch = &current.launch;
    *launch = (struct launch){0};
    unsigned flags = routine->flags | (routine->meaning == RUNS_KERNELS && shares_memory ? REQUEST_USES_HOST : 0);
    bool launches_nothing = current.captures && routine->flags & REQUEST_LAUNCHES;
    if (routine->has_ends && data->functionParams) {
        const uintptr_t *parameters = data->functionParams;
        launch->to = parameters[0];
        launch->from = parameters[1];
        launches_nothing |= parameters[2] == 0;
    }
    if (flags && !launches_nothing)
        pat_device_begin(&launch->request, flags, queues_of(routine, data->functionParams),
                         frame ? NULL : &routine->wrapped, frame ?: ANCHOR());
    if (routine->flags & REQUEST_LAUNCHES)
        launches_open(launch, data->correlationId);
    if (routine->meaning == ENDS_CONTEXT)
        records_flush(true);
}

static void end(const struct routine *routine, const struct callback_data *data) {
    bool has_succeeded = !data->functionReturnValue || *data->functionReturnValue == 0;
    if (routine->flags & REQUEST_LAUNCHES)
        launches_close(&current.launch, has_succeeded);
    else
        pat_device_end(&current.launch.request, has_succeeded);
    if (has_succeeded)
        devices_describe();
    current.captures += routine->meaning == BEGINS_CAPTURE && has_succeeded;
    current.captures -= routine->meaning == ENDS_CAPTURE && current.captures;
    if (routine->meaning == JOINS_STREAMS)
        has_joined_streams = true;
    if (routine->meaning == SHARES_MEMORY)
        shares_memory = true;
    if (routine->flags & REQUEST_WAITS)
        records_flush_if_due();
    call_end(current.call);
}

// CUDA starts inside the program's first call, whose beginning is thus not seen.
static void follow(void *unused, uint32_t domain, uint32_t id, const struct callback_data *data) {
    (void)unused;
    if ((domain != CUPTI_CB_DOMAIN_DRIVER_API && domain != CUPTI_CB_DOMAIN_RUNTIME_API) || id >= MOST_IDS)
        return;
    struct routine *routine = &routines[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id];
    if (data->callbackSite != CUPTI_API_ENTER) {
        if (current.depth && --current.depth == 0)
            end(routine, data);
    } else if (current.depth++ == 0) {
        begin(routine, domain, data);
    } else if (routine->flags & REQUEST_LAUNCHES) {
        launches_add_number(&current.launch, data->correlationId);
    }
}

int calls_subscribe(void) {
    int error = cuda.cuptiSubscribe(&subscriber, follow, NULL);
    for (uint32_t domain = CUPTI_CB_DOMAIN_DRIVER_API; !error && domain <= CUPTI_CB_DOMAIN_RUNTIME_API; domain++) {
        const char *name;
        for (uint32_t id = 1; id < MOST_IDS; id++) {
            struct routine *routine = &routines[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id];
            if (cuda.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name)
                classify(routine, name);
            if (routine->meaning != NOT_FOLLOWED)
                cuda.cuptiEnableCallback(true, subscriber, domain, id);
        }
    }
    return error;
}

void calls_unsubscribe(void) {
    if (subscriber)
        cuda.cuptiUnsubscribe(subscriber);
    subscriber = NULL;
}
