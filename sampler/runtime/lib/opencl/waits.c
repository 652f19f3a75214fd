// Waiting for commands, and having others wait.
#include "command.h"

#define WAIT(queues, wait)                                                                                             \
    ({                                                                                                                 \
        struct call call = pat_device_enter(WRAPPER, ANCHOR());                                                        \
        struct request request;                                                                                        \
        pat_device_begin(&request, REQUEST_WAITS, queues, NULL, ANCHOR());                                             \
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
