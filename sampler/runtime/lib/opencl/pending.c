// A callback on each event would run in the driver's threads, on the way from one command to the next, and some drivers
// answer it with an interrupt. So events are kept, and looked at whenever the program next launches or waits. No lock
// is held meanwhile, since the program's own callbacks may come here with the driver's held.
#include "pending.h"

#include "device/brief_lock.h"
#include "lane.h"
#include "process/forks.h"

enum { ROADS = 64 };

// The commands of the queues that share a bit. One thread at a time collects them.
static struct road {
    pthread_t owner;    // the first to add any
    struct lane own;    // only that one adds here
    struct lane shared; // all others do here, under the lock
    bool is_collected;
    uint64_t due_ns; // until then, a launch does not look at them
} roads[ROADS];

static queue_set used_roads;
static struct brief_lock lock;
static unsigned fork_count;

// It returns NULL for want of memory.
static inline struct command *add(struct lane *lane, handle event, struct device *device, bool is_in_order,
                                  const struct request *request) {
    struct command *command = lane_make_room(lane);
    if (command) {
        command->event = event;
        command->device = device;
        command->is_in_order = is_in_order;
        command->request = *request;
        lane_add(lane, command);
    }
    return command;
}

static struct command *add_shared(struct road *road, handle event, struct device *device, bool is_in_order,
                                  const struct request *request) {
    brief_lock_take(&lock);
    struct command *command = add(&road->shared, event, device, is_in_order, request);
    brief_lock_release(&lock);
    return command;
}

static inline bool read_time(handle event, cl_uint which, cl_ulong *ns) {
    return next.clGetEventProfilingInfo(event, which, sizeof *ns, ns, NULL) == CL_SUCCESS;
}

// A device has a clock of its own, and need not tell the host's. But a command is queued while the call that asks for
// it lasts, so each one bounds the offset between the two, and that follows any drift.
static void renew_offset(const struct command *command, uint64_t start_ns) {
    cl_ulong queued_ns = 0;
    read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &queued_ns);
    queued_ns = queued_ns && queued_ns < start_ns ? queued_ns : start_ns;
    struct device *device = command->device;
    int64_t least = (int64_t)(command->request.began_ns - queued_ns);
    int64_t most = (int64_t)(command->request.ended_ns - queued_ns);
    int64_t offset = device->has_offset && device->offset_ns > least ? device->offset_ns : least;
    device->offset_ns = offset < most ? offset : most;
    device->has_offset = true;
}

struct harvest {
    unsigned count;
    handle events[MOST_RUNS];
    unsigned run_count;
    struct run runs[MOST_RUNS];
    const struct device *device; // whose offset was renewed last
};

static inline bool read_times(struct harvest *harvest, struct command *command) {
    cl_ulong start_ns, end_ns;
    if (!read_time(command->event, CL_PROFILING_COMMAND_END, &end_ns) || !end_ns ||
        !read_time(command->event, CL_PROFILING_COMMAND_START, &start_ns))
        return false;
    if (harvest->device != command->device)
        renew_offset(command, start_ns);
    harvest->device = command->device;
    uint64_t offset = (uint64_t)command->device->offset_ns;
    harvest->runs[harvest->run_count++] = (struct run){&command->request, start_ns + offset, end_ns + offset};
    return true;
}

// False while it has not ended; only then has it times. One that failed, or has none, stays among the unreported.
static inline bool reap(struct harvest *harvest, struct command *command) {
    if (!read_times(harvest, command)) {
        cl_int status = -1;
        next.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        if (status > CL_COMPLETE)
            return false;
        read_times(harvest, command); // it may have ended between the two questions
    }
    harvest->events[harvest->count++] = command->event;
    return true;
}

// Reports the oldest, up to the first that has not ended. False if that is the first.
static bool collect_oldest(struct lane *lane, struct command *first) {
    struct harvest harvest;
    harvest.count = harvest.run_count = 0;
    harvest.device = NULL;
    struct command *last = NULL;
    for (struct command *command = first; command && harvest.count < MOST_RUNS && reap(&harvest, command);
         command = command_after(command))
        last = command;
    if (!last)
        return false;
    pat_device_ran(harvest.runs, harvest.run_count);
    lane_take_up_to(lane, last);
    for (unsigned i = 0; i < harvest.count; i++)
        next.clReleaseEvent(harvest.events[i]);
    return true;
}

// One that may be overtaken goes to the back of the shared lane, so that it holds up no others for long.
static void collect_lane(struct road *road, struct lane *lane, bool tries_all) {
    size_t left = 1;
    for (const struct command *command = lane_first(lane); tries_all && command; command = command_after(command))
        left++;
    for (struct command *first; left > 0 && (first = lane_first(lane));) {
        if (collect_oldest(lane, first))
            continue;
        if ((first->is_in_order && queue_count <= ROADS) ||
            !add_shared(road, first->event, first->device, first->is_in_order, &first->request))
            break;
        lane_take_up_to(lane, first);
        left--;
    }
}

static void collect_road(struct road *road, bool tries_all) {
    if ((!lane_first(&road->own) && !lane_first(&road->shared)) ||
        __atomic_test_and_set(&road->is_collected, __ATOMIC_ACQUIRE))
        return;
    collect_lane(road, &road->shared, tries_all);
    collect_lane(road, &road->own, tries_all);
    __atomic_clear(&road->is_collected, __ATOMIC_RELEASE);
}

// A forked child has none of the driver's threads.
static bool is_usable(void) {
    return fork_count == pat_fork_count && !brief_lock_is_own(&lock);
}

static void collect(queue_set queues, bool tries_all) {
    for (queue_set left = is_usable() ? queues & used_roads : 0; left; left &= left - 1)
        collect_road(&roads[__builtin_ctzll(left)], tries_all);
}

void pending_collect(queue_set queues) {
    collect(queues, false);
}

static void collect_at_exit(void) {
    collect(ANY_QUEUE, true);
}

void pending_add(struct queue *queue, handle event, const struct request *request) {
    // The driver has registered its own handlers by now, so this one comes before them.
    static bool is_registered;
    if (!is_registered && !__atomic_test_and_set(&is_registered, __ATOMIC_RELAXED)) {
        fork_count = pat_fork_count;
        atexit(collect_at_exit);
    }
    if (fork_count != pat_fork_count) {
        next.clReleaseEvent(event);
        return;
    }
    struct road *road = &roads[queue->number % ROADS];
    pthread_t self = pthread_self();
    if (!road->owner &&
        __atomic_compare_exchange_n(&road->owner, &(pthread_t){0}, self, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        __atomic_fetch_or(&used_roads, QUEUE_BIT(queue->number), __ATOMIC_RELAXED);
    if (road->owner == self ? !add(&road->own, event, queue->device, queue->is_in_order, request)
                            : !add_shared(road, event, queue->device, queue->is_in_order, request))
        next.clReleaseEvent(event);
    if (request->ended_ns >= road->due_ns) {
        road->due_ns = request->ended_ns + MILLISECOND;
        collect_road(road, false);
    }
}

static bool is_in(const struct lane *lane, handle event) {
    const struct command *command = lane_first(lane);
    while (command && command->event != event)
        command = command_after(command);
    return command != NULL;
}

static bool is_held(handle event) {
    for (const struct road *road = roads; road < roads + ROADS && is_usable(); road++)
        if (is_in(&road->own, event) || is_in(&road->shared, event))
            return true;
    return false;
}

cl_int wrap_clGetEventInfo(handle event, ANSWER) {
    cl_int error = next.clGetEventInfo(event, ANSWER_ARGUMENTS);
    if (question == CL_EVENT_REFERENCE_COUNT && answer && error == CL_SUCCESS)
        *(cl_uint *)answer -= is_held(event);
    return error;
}

// An event keeps its queue and its context alive.
cl_int wrap_clReleaseCommandQueue(handle queue) {
    pending_collect(ANY_QUEUE);
    return next.clReleaseCommandQueue(queue);
}

cl_int wrap_clReleaseContext(handle context) {
    collect(ANY_QUEUE, true);
    return next.clReleaseContext(context);
}

cl_int wrap_clGetContextInfo(handle context, ANSWER) {
    if (question == CL_CONTEXT_REFERENCE_COUNT)
        collect(ANY_QUEUE, true);
    return next.clGetContextInfo(context, ANSWER_ARGUMENTS);
}
