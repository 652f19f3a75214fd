#include "command.h"

#include "pending.h"

static void note_awaited(struct queue *queue, cl_uint count, const handle *events) {
    if (queue && count)
        __atomic_fetch_or(&queue->awaited, queues_of_events(count, events), __ATOMIC_RELAXED);
}

static queue_set all_before(const struct queue *queue) {
    return queue ? QUEUE_BIT(queue->number) | queue->awaited : 0;
}

void enqueuing_begin(struct enqueuing *enqueuing, struct wrapped *wrapped, void *cfa, handle id, unsigned flags,
                     EVENTS) {
    enqueuing->call = pat_device_enter(wrapped, cfa);
    struct queue *queue = enqueuing->queue = queue_of(id);
    enqueuing->own_event = NULL;
    note_awaited(queue, awaited_count, awaited);
    if (queue && queue->device && flags) {
        queue_set queues = flags & REQUEST_WAITS ? all_before(queue) : QUEUE_BIT(queue->number);
        pat_device_begin(&enqueuing->request, flags | (queue->is_in_order ? 0 : REQUEST_UNORDERED), queues, NULL, cfa);
    } else {
        enqueuing->request = (struct request){0};
    }
    enqueuing->event = event ?: enqueuing->request.place && flags & REQUEST_LAUNCHES ? &enqueuing->own_event : NULL;
}

bool enqueuing_return(struct enqueuing *enqueuing, cl_int error) {
    pat_device_end(&enqueuing->request, error == CL_SUCCESS);
    return enqueuing->request.is_owed;
}

void enqueuing_count(struct enqueuing *enqueuing, struct operation *operation) {
    operation->device = enqueuing->queue->device->number;
    operation->stream = enqueuing->queue->number;
    pat_device_count(&enqueuing->request, operation);
    if (enqueuing->own_event || next.clRetainEvent(*enqueuing->event) == CL_SUCCESS)
        pending_add(enqueuing->queue, *enqueuing->event, &enqueuing->request);
}

void enqueuing_end(struct enqueuing *enqueuing) {
    struct queue *queue = enqueuing->queue;
    bool has_waited = enqueuing->request.flags & REQUEST_WAITS;
    if (queue && has_waited && queue->is_in_order)
        queue->awaited = 0;
    if (has_waited)
        pending_collect(ANY_QUEUE);
    call_end(enqueuing->call);
}

#define WAIT(queues, wait)                                                                                             \
    ({                                                                                                                 \
        struct call call = pat_device_enter(WRAPPER, __builtin_dwarf_cfa());                                           \
        struct request request;                                                                                        \
        pat_device_begin(&request, REQUEST_WAITS, queues, NULL, __builtin_dwarf_cfa());                                \
        cl_int outcome = wait;                                                                                         \
        pat_device_end(&request, outcome == CL_SUCCESS);                                                               \
        pending_collect(ANY_QUEUE);                                                                                    \
        call_end(call);                                                                                                \
        outcome;                                                                                                       \
    })

cl_int wrap_clFinish(handle id) {
    struct queue *queue = queue_of(id);
    cl_int error = WAIT(all_before(queue), next.clFinish(id));
    if (queue)
        queue->awaited = 0;
    return error;
}

cl_int wrap_clWaitForEvents(cl_uint count, const handle *events) {
    return WAIT(queues_of_events(count, events), next.clWaitForEvents(count, events));
}

cl_int wrap_clEnqueueWaitForEvents(handle queue, cl_uint count, const handle *events) {
    note_awaited(queue_of(queue), count, events);
    return next.clEnqueueWaitForEvents(queue, count, events);
}

cl_int wrap_clEnqueueMarkerWithWaitList(handle queue, EVENTS) {
    note_awaited(queue_of(queue), awaited_count, awaited);
    return next.clEnqueueMarkerWithWaitList(queue, awaited_count, awaited, event);
}

cl_int wrap_clEnqueueBarrierWithWaitList(handle queue, EVENTS) {
    note_awaited(queue_of(queue), awaited_count, awaited);
    return next.clEnqueueBarrierWithWaitList(queue, awaited_count, awaited, event);
}
