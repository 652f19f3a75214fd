// A queue is known to have worked from the last burst of launches on it to the end of the wait. One kernel has all that
// time, as it has the rest of its construct. How several divide it is unknown, so then the wait gets an operation of
// its own. What was launched before that burst, or had ended before the wait, stays without a time.
#include "queued.h"

enum { MOST_KEPT = 256, LONGEST_PAUSE_NS = 200 * MICROSECOND, LEAST_BLOCKING_NS = 20 * MICROSECOND };

static __thread struct queued {
    queue_set unfinished;
    int device;
    struct request kernel; // the last on those queues; with none, it has no shape
    bool has_other_kernels;
    uint64_t launched_ns;
    unsigned count;
    struct request burst[MOST_KEPT];
    struct request wait;
} queued;

static queue_set bit_of(long queue) {
    return queue == EVERY_QUEUE ? ANY_QUEUE : QUEUE_BIT((unsigned long)queue);
}

void queued_launch(long queue, struct wrapped *call, const struct operation *operation, void *cfa) {
    struct request request;
    pat_device_begin(&request, REQUEST_LAUNCHES | (operation->host ? REQUEST_USES_HOST : 0), bit_of(queue), call, cfa);
    pat_device_end(&request, true);
    pat_device_count(&request, operation);
    if (!request.shape)
        return;
    if (request.began_ns - queued.launched_ns > LONGEST_PAUSE_NS)
        queued.count = 0;
    if (queued.count < MOST_KEPT)
        queued.burst[queued.count++] = request;
    queued.launched_ns = request.ended_ns;
    queued.unfinished |= request.queues;
    queued.device = operation->device;
    if (request.is_kernel) {
        queued.has_other_kernels |= queued.kernel.shape && queued.kernel.shape != request.shape;
        queued.kernel = request;
    }
}

static struct wrapped waiting = {.name = "acc wait", .group = "OACC"};

void queued_begin_wait(long queue, void *cfa) {
    queued.wait.place = 0;
    if (queued.unfinished & bit_of(queue))
        pat_device_begin(&queued.wait, REQUEST_WAITS, bit_of(queue), &waiting, cfa);
}

static void time_burst(const struct request *wait, void *cfa) {
    const struct request *first = queued.burst, *end = queued.burst + queued.count;
    while (first < end && !(first->queues & wait->queues))
        first++;
    uint64_t since_ns = first < end ? first->began_ns : wait->began_ns;
    bool has_kernel = queued.kernel.shape && queued.kernel.queues & wait->queues;
    struct request holder;
    if (!queued.has_other_kernels && (has_kernel || first < end)) {
        holder = has_kernel ? queued.kernel : *first;
    } else {
        pat_device_begin(&holder, 0, 0, &waiting, cfa);
        pat_device_end(&holder, true);
        pat_device_count(&holder,
                         &(struct operation){.sort = XF_KERNEL, .device = queued.device, .name = "(async work)"});
        holder.queues = wait->queues;
    }
    holder.began_ns = since_ns;
    pat_device_ran(&(struct run){&holder, since_ns, wait->ended_ns}, 1);
    for (struct request *request = queued.burst; request < end; request++)
        if (request->queues & wait->queues && request->ended_ns != holder.ended_ns)
            pat_device_ran(&(struct run){request, wait->ended_ns, wait->ended_ns}, 1);
}

void queued_end_wait(void *cfa) {
    struct request *wait = &queued.wait;
    if (!wait->place)
        return;
    pat_device_end(wait, true);
    if (wait->ended_ns >= wait->began_ns + LEAST_BLOCKING_NS)
        time_burst(wait, cfa);
    unsigned kept = 0;
    for (unsigned i = 0; i < queued.count; i++)
        if (!(queued.burst[i].queues & wait->queues))
            queued.burst[kept++] = queued.burst[i];
    queued.count = kept;
    queued.unfinished &= ~wait->queues;
    if (!queued.unfinished) {
        queued.kernel.shape = NULL;
        queued.has_other_kernels = false;
    }
    wait->place = 0;
}
