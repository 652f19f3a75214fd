// A callback on each event would run in the driver's threads, on the way from one command to the next, and some drivers
// answer it with an interrupt. So events are kept, and looked at whenever the program next launches or waits. No lock
// is held meanwhile, since the program's own callbacks may come here with the driver's held.
#include "pending.h"

#include <stdlib.h>

#include "device/brief_lock.h"
#include "process/forks.h"

struct command {
    handle event;
    struct device *device;
    bool is_in_order;
    bool has_ended;
    unsigned turn; // that of its lane in which it last went to the back
    struct request request;
    struct command *next;
};

enum { LANES = 64 };

// Those of the queues that share a bit, oldest first. Only the thread that collects takes any out.
static struct lane {
    struct command *first;
    struct command *last;
    bool is_collected;
    unsigned turn;   // how often it was
    uint64_t due_ns; // until then, a launch does not look at them
} lanes[LANES];

static struct command *spare;
static queue_set filled_lanes;
static struct brief_lock lock;
static unsigned fork_count;

static void append(struct lane *lane, struct command *command) {
    command->next = NULL;
    __atomic_store_n(lane->first ? &lane->last->next : &lane->first, command, __ATOMIC_RELEASE);
    lane->last = command;
    filled_lanes |= QUEUE_BIT(lane - lanes);
}

static void remove_up_to(struct lane *lane, const struct command *last) {
    if (!(lane->first = last->next))
        filled_lanes &= ~QUEUE_BIT(lane - lanes);
}

static bool read_time(handle event, cl_uint which, cl_ulong *ns) {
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

// Commands are reported many at a time, since each report takes locks and reads the clock.
enum { HARVEST = 32 };

struct harvest {
    unsigned count;
    handle events[HARVEST];
    unsigned run_count;
    struct run runs[HARVEST];
    const struct device *device; // whose offset was renewed last
};

// False while it has not ended; only then has it times. One that failed, or has none, stays among the unreported.
static bool reap(struct harvest *harvest, struct command *command) {
    cl_ulong start_ns, end_ns;
    if (read_time(command->event, CL_PROFILING_COMMAND_END, &end_ns) && end_ns &&
        read_time(command->event, CL_PROFILING_COMMAND_START, &start_ns)) {
        if (harvest->device != command->device)
            renew_offset(command, start_ns);
        harvest->device = command->device;
        uint64_t offset = (uint64_t)command->device->offset_ns;
        harvest->runs[harvest->run_count++] = (struct run){&command->request, start_ns + offset, end_ns + offset};
    } else if (!command->has_ended) {
        cl_int status = -1;
        next.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        command->has_ended = status <= CL_COMPLETE;
        return command->has_ended && reap(harvest, command); // it may have done so between the two questions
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
    for (struct command *command = first; command && harvest.count < HARVEST && reap(&harvest, command);
         command = __atomic_load_n(&command->next, __ATOMIC_ACQUIRE))
        last = command;
    if (!last)
        return false;
    pat_device_ran(harvest.runs, harvest.run_count);
    brief_lock_take(&lock);
    remove_up_to(lane, last);
    last->next = spare;
    spare = first;
    brief_lock_release(&lock);
    for (unsigned i = 0; i < harvest.count; i++)
        next.clReleaseEvent(harvest.events[i]);
    return true;
}

// One that may be overtaken goes to the back, so that it holds up no others for long.
static void collect_lane(struct lane *lane, bool tries_all) {
    if (__atomic_test_and_set(&lane->is_collected, __ATOMIC_ACQUIRE))
        return;
    unsigned turn = ++lane->turn;
    for (struct command *first; (first = __atomic_load_n(&lane->first, __ATOMIC_ACQUIRE)) && first->turn != turn;) {
        if (collect_oldest(lane, first))
            continue;
        if (first->is_in_order && queue_count <= LANES)
            break;
        first->turn = turn;
        brief_lock_take(&lock);
        remove_up_to(lane, first);
        append(lane, first);
        brief_lock_release(&lock);
        if (!tries_all)
            break;
    }
    __atomic_clear(&lane->is_collected, __ATOMIC_RELEASE);
}

// A forked child has none of the driver's threads.
static bool is_usable(void) {
    return filled_lanes && fork_count == pat_fork_count && !brief_lock_is_own(&lock);
}

static void collect(queue_set queues, bool tries_all) {
    for (queue_set left = is_usable() ? queues & filled_lanes : 0; left; left &= left - 1)
        collect_lane(&lanes[__builtin_ctzll(left)], tries_all);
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
    struct lane *lane = &lanes[queue->number % LANES];
    brief_lock_take(&lock);
    struct command *command = spare ?: calloc(1, sizeof *command);
    if (command) {
        spare = command->next;
        command->event = event;
        command->device = queue->device;
        command->is_in_order = queue->is_in_order;
        command->has_ended = false;
        command->turn = 0;
        command->request = *request;
        append(lane, command);
    }
    brief_lock_release(&lock);
    if (!command)
        next.clReleaseEvent(event);
    if (request->ended_ns >= lane->due_ns) {
        lane->due_ns = request->ended_ns + MILLISECOND;
        collect_lane(lane, false);
    }
}

static bool is_held(handle event) {
    if (!is_usable())
        return false;
    const struct command *command = NULL;
    brief_lock_take(&lock);
    for (const struct lane *lane = lanes; lane < lanes + LANES && !command; lane++)
        for (command = lane->first; command && command->event != event;)
            command = command->next;
    brief_lock_release(&lock);
    return command != NULL;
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
