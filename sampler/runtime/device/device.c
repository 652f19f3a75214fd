// A request is known where it is made, and its operations' times only later, in whichever thread hears of them. So a
// request carries its place, and everything is added up at once: no list of operations is kept.
#include "device/device.h"

#include "base/own_stack.h"
#include "callpath/callers.h"
#include "callpath/log.h"
#include "callpath/spans.h"
#include "control/usage.h"
#include "device/drivers.h"
#include "device/ledger.h"
#include "store/message.h"

static void owe(int64_t operations) {
    __atomic_fetch_add(&store->losses[XF_LOSS_UNREPORTED], (uint64_t)operations, __ATOMIC_RELAXED);
}

static bool keeps_order(const struct request *request) {
    return !(request->flags & REQUEST_UNORDERED) && (request->queues & (request->queues - 1)) == 0;
}

// Another wrapped call, such as MPI's, may have read what the device wrote.
static void notice_other_calls(struct thread *thread) {
    if (thread && thread->driver && thread->driver->last_call != thread->callers.guard.node)
        thread->driver->last_sync.node = NULL;
}

struct call pat_device_enter(struct wrapped *wrapped, void *cfa) {
    struct thread *thread = current_thread;
    notice_other_calls(thread);
    struct call call = pat_call_enter(wrapped, cfa);
    if (call.node && !call.guard->is_logged)
        call.guard->began = window_clock();
    if (call.node)
        call.node->values[XF_TICKS] -= call.guard->began;
    if (thread && thread->driver)
        thread->driver->last_call = thread->callers.guard.node;
    return call;
}

// A wait is needless when what comes next would have come after those operations anyway.
static void judge_last_sync(struct driver *driver, struct request *request) {
    struct last_sync last = driver->last_sync;
    driver->last_sync.node = NULL;
    if (!last.node)
        return;
    bool is_covered = (request->queues & last.queues) == last.queues;
    if (!is_covered || (request->flags & REQUEST_LAUNCHES && !keeps_order(request)))
        return;
    last.node->values[XF_NEEDLESS_SYNCS]++;
    request->needless = last.node;
    request->needless_end_ns = last.end_ns;
    if (!(request->flags & REQUEST_LAUNCHES))
        driver->launched_on = last.queues;
}

static inline uint64_t ns_at(struct driver *driver, int64_t clock) {
    return driver ? pace_ns(&driver->pace, window_ticks_at(clock)) : device_clock();
}

// The counts of a place are written by its own thread alone, so only what is new needs the ledger.
static bool enrol(struct thread *thread, struct request *request, xf_id place, const struct wrapped *call) {
    bool waits = request->flags & REQUEST_WAITS;
    if (waits && thread->driver && !call)
        request->sync = spans_last_node(&thread->driver->syncs, place);
    if (!thread->driver || (waits && !request->sync)) {
        if (!ledger_lock())
            return false;
        driver_of(thread);
        request->sync = waits ? ledger_sync(place, call) : NULL;
        ledger_unlock();
    }
    if (request->sync && !(request->flags & REQUEST_LAUNCHES))
        request->sync->values[XF_SYNCS]++;
    return true;
}

void pat_device_begin(struct request *request, unsigned flags, queue_set queues, struct wrapped *call, void *cfa) {
    // Without vector registers, clearing the whole takes as long as reading the clock.
    request->place = request->kernel_label = 0;
    request->sync = request->needless = request->shape = NULL;
    request->is_owed = false;
    request->ended_ns = 0;
    request->flags = flags;
    request->queues = queues;
    request->generation = ledger_generation;
    struct thread *thread = current_thread;
    const struct guard *guard = thread ? &thread->callers.guard : NULL;
    request->is_call = guard && !call && guard->cfa == (uintptr_t)cfa && !is_sharing_clone();
    if (!request->is_call && (!process_is_measured || is_sharing_clone() || !window_is_recording()))
        return;
    if (!request->is_call)
        notice_other_calls(thread);
    const struct xf_node *place = request->is_call ? guard->node : thread ? call_place(thread, (uintptr_t)cfa) : NULL;
    if (!place || (call && !wrapped_label(call)) || !enrol(thread, request, store_id(place), call)) {
        owe(flags & REQUEST_LAUNCHES ? 1 : 0);
        return;
    }
    request->place = store_id(place);
    request->call_label = call ? call->name_label : 0;
    struct driver *driver = thread->driver;
    request->began_ns = ns_at(driver, request->is_call ? guard->began : window_clock());
    if (!driver)
        return;
    driver->last_call = guard->node;
    request->kernel_label = driver->kernel_label;
    judge_last_sync(driver, request);
    if (request->sync)
        spans_add(&driver->syncs, (struct span){request->began_ns, NEVER, request->sync, queues, 0});
}

static bool is_recorded(const struct request *request) {
    return request->place && request->generation == ledger_generation && process_is_measured;
}

static void end_wait(struct driver *driver, const struct request *request) {
    struct span *span = span_at(&driver->syncs, driver->syncs.count - 1);
    if (span->end_ns == NEVER)
        span->end_ns = request->ended_ns;
    if (!(request->flags & REQUEST_LAUNCHES) && !driver->has_used_host && driver->launched_on)
        driver->last_sync = (struct last_sync){request->sync, request->ended_ns, driver->launched_on & request->queues};
    if (!driver->last_sync.queues)
        driver->last_sync.node = NULL;
    driver->launched_on &= ~request->queues;
    driver->has_used_host = driver->has_used_host && driver->launched_on;
}

static void stop_call(struct guard *guard, int64_t clock) {
    if (guard->node && guard->node->values[XF_TICKS] < 0)
        stop_clock(&guard->node->values[XF_TICKS], guard->ended = clock);
}

void pat_device_end(struct request *request, bool has_succeeded) {
    if (!is_recorded(request))
        return;
    struct thread *thread = current_thread;
    struct driver *driver = thread ? thread->driver : NULL;
    int64_t clock = window_clock();
    if (request->is_call && thread)
        stop_call(&thread->callers.guard, clock);
    uint64_t ended_ns = ns_at(driver, clock);
    request->ended_ns = ended_ns > request->began_ns ? ended_ns : request->began_ns;
    bool has_launched = has_succeeded && request->flags & REQUEST_LAUNCHES;
    request->is_owed = has_launched && !request->shape; // another thread may have heard of it already
    if (has_launched && driver) {
        driver->launched_on |= request->queues;
        driver->has_used_host |= (request->flags & REQUEST_USES_HOST) != 0;
    }
    if (request->sync && driver)
        end_wait(driver, request);
    // A host that only launches and waits takes few samples, and a kill must find the file's clock near the device's.
    if (driver && request->ended_ns > driver->renewed_ns + 20 * MILLISECOND)
        driver->renewed_ns = usage_renew();
    if (!has_succeeded)
        request->place = 0;
}

static bool is_same_launch(const struct known_launch *known, const struct request *request,
                           const struct operation *kernel) {
    uint64_t difference = (known->place ^ request->place) | (known->label ^ (request->kernel_label ?: kernel->label)) |
                          (unsigned)(known->device ^ kernel->device);
    for (unsigned i = 0; i < 3; i++)
        difference |= (known->grid[i] ^ kernel->grid[i]) | (known->block[i] ^ kernel->block[i]);
    return !difference;
}

static struct xf_node *add_up(struct xf_node *shape, const struct request *request, bool is_first) {
    if (shape) {
        shape->values[XF_LAUNCHES]++;
        shape->values[XF_HOST_NS] +=
            is_first ? (int64_t)((request->ended_ns ?: device_clock()) - request->began_ns) : 0;
    }
    return shape;
}

static struct xf_node *count_in_ledger(const struct request *request, const struct operation *operation,
                                       bool is_first) {
    if (!ledger_lock())
        return NULL;
    struct xf_node *shape = add_up(ledger_shape(request, operation), request, is_first);
    if (shape)
        shape->values[XF_BYTES] += (int64_t)operation->bytes;
    if (shape && operation->host && ledger_is_repeat(operation)) {
        shape->values[XF_REPEATS]++;
        shape->values[XF_REPEATED_BYTES] += (int64_t)operation->bytes;
    }
    ledger_unlock();
    return shape;
}

// Only the thread that launched such a kernel counts it, so the next launch of the same needs no lock.
static struct xf_node *count_labelled(struct driver *driver, const struct request *request,
                                      const struct operation *kernel) {
    xf_id label = request->kernel_label ?: kernel->label;
    struct known_launch *known = &driver->launches[mix(request->place, label) % KNOWN_LAUNCHES];
    if (known->shape && is_same_launch(known, request, kernel))
        return add_up(known->shape, request, true);
    *known = (struct known_launch){request->place,
                                   label,
                                   kernel->device,
                                   {kernel->grid[0], kernel->grid[1], kernel->grid[2]},
                                   {kernel->block[0], kernel->block[1], kernel->block[2]},
                                   count_in_ledger(request, kernel, true)};
    return known->shape;
}

void pat_device_count(struct request *request, const struct operation *operation) {
    bool is_first = !request->shape;
    request->shape = NULL;
    request->is_owed = false;
    if (!is_recorded(request))
        return;
    struct driver *driver = operation->label && current_thread ? current_thread->driver : NULL;
    request->shape =
        driver ? count_labelled(driver, request, operation) : count_in_ledger(request, operation, is_first);
    if (!request->shape)
        owe(1);
    request->device = operation->device;
    request->stream = operation->stream;
    request->is_kernel = operation->sort == XF_KERNEL;
}

// Whatever its clock says, an operation ran after it was asked for and before it was reported. Its length is kept.
static struct run within_reason(struct run run, uint64_t now_ns) {
    uint64_t length = run.end_ns - run.start_ns;
    uint64_t end_ns = run.start_ns < run.request->began_ns ? run.request->began_ns + length : run.end_ns;
    end_ns = end_ns < now_ns ? end_ns : now_ns;
    return (struct run){run.request, end_ns - length, end_ns};
}

static void add_time(const struct run *run) {
    struct request *request = run->request;
    request->shape->values[XF_DEVICE_NS] += (int64_t)(run->end_ns - run->start_ns);
    request->shape->values[XF_TIMED]++;
    if (pat_log_is_asked)
        log_run(request->shape, request->stream, run->start_ns, run->end_ns);
    // A driver may compile or load a kernel as it first runs, and dropping a wait saves none of that.
    if (request->needless && request->shape->values[XF_TIMED] > 1 && run->start_ns > request->needless_end_ns)
        request->needless->values[XF_SYNC_GAP_NS] += (int64_t)(run->start_ns - request->needless_end_ns);
    request->needless = NULL;
}

// An operation's turn takes in the time that an idle device took to start it.
static void add_waits(const struct run *idled, unsigned count) {
    struct turn turns[MOST_RUNS];
    for (unsigned i = 0; i < count; i++) {
        const struct request *request = idled[i].request;
        uint64_t start_ns = idled[i].start_ns > request->began_ns ? idled[i].start_ns : request->began_ns;
        turns[i] = (struct turn){{start_ns, idled[i].end_ns}, request->queues, 0};
    }
    drivers_charge_waits(turns, count);
    for (unsigned i = 0; i < count; i++)
        idled[i].request->shape->values[XF_AWAITED_NS] += (int64_t)turns[i].awaited_ns;
}

static void add_runs(const struct run *told, unsigned told_count, uint64_t now_ns, bool are_here) {
    if (!ledger_lock())
        return;
    struct run runs[MOST_RUNS];
    unsigned count = 0;
    uint64_t age_ns = usage_age_ns(now_ns);
    for (const struct run *run = told; run < told + told_count && count < MOST_RUNS; run++) {
        if (is_recorded(run->request) && run->request->shape && run->end_ns - run->start_ns <= age_ns) {
            runs[count] = within_reason(*run, now_ns);
            add_time(&runs[count++]);
        }
    }
    for (const struct run *run = runs; are_here && run < runs + count; run++) {
        run->request->shape->values[XF_AWAITED_NS] += (int64_t)(run->end_ns - run->start_ns);
        run->request->shape->values[XF_HOST_NS] -= (int64_t)(run->end_ns - run->start_ns);
    }
    ledger_add_runs(runs, count);
    if (!are_here)
        add_waits(runs, count);
    ledger_unlock();
}

void pat_device_ran(const struct run *runs, unsigned count) {
    add_runs(runs, count, ns_at(current_thread ? current_thread->driver : NULL, window_clock()), false);
}

void pat_device_ran_here(struct request *request, const struct operation *operation) {
    request->queues = 0; // it leaves nothing to wait for
    pat_device_end(request, true);
    pat_device_count(request, operation);
    add_runs(&(struct run){request, request->began_ns, request->ended_ns}, 1, request->ended_ns, true);
}

xf_id pat_device_label(const char *name) {
    if (!ledger_lock())
        return 0;
    xf_id label = ledger_label(name);
    ledger_unlock();
    return label;
}

void pat_device_label_kernels(const char *label) {
    struct thread *thread = current_thread;
    if (!thread || !ledger_lock())
        return;
    struct driver *driver = thread->driver ?: driver_of(thread);
    if (driver)
        driver->kernel_label = label ? ledger_label(label) : 0;
    ledger_unlock();
}

void pat_device_count_dropped(int64_t count) {
    if (process_is_measured)
        owe(count);
}

void pat_device_warn(const char *text) {
    if (process_is_measured)
        warn_from_first_rank(text);
}
