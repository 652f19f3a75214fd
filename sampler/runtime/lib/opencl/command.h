// Recording one call that puts a command on a queue.
#pragma once

#include "pending.h"

struct enqueuing {
    struct call call;
    struct request request;
    struct queue *queue;
    handle *event; // where the driver is to put it
    handle own_event;
};

// A wrapper's name for itself.
#define WRAPPER                                                                                                        \
    ({                                                                                                                 \
        static struct wrapped wrapped = {__func__ + sizeof "wrap", "OPENCL", 0, 0};                                    \
        &wrapped;                                                                                                      \
    })

static inline void note_awaited(struct queue *queue, cl_uint count, const handle *events) {
    if (queue && count)
        __atomic_fetch_or(&queue->awaited, queues_of_events(count, events), __ATOMIC_RELAXED);
}

static inline queue_set all_before(const struct queue *queue) {
    return queue ? QUEUE_BIT(queue->number) | queue->awaited : 0;
}

// These are inlined, since most of their tests are settled for each wrapper.
static inline __attribute__((always_inline)) void enqueuing_begin(struct enqueuing *enqueuing, struct wrapped *wrapped,
                                                                  void *cfa, handle id, unsigned flags, EVENTS) {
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

// True if the command was taken and is recorded. Then enqueuing_count comes next.
static inline bool enqueuing_return(struct enqueuing *enqueuing, cl_int error) {
    pat_device_end(&enqueuing->request, error == CL_SUCCESS);
    return enqueuing->request.is_owed;
}

static inline void enqueuing_count(struct enqueuing *enqueuing, struct operation *operation) {
    operation->device = enqueuing->queue->device->number;
    operation->stream = enqueuing->queue->number;
    pat_device_count(&enqueuing->request, operation);
    if (enqueuing->own_event || next.clRetainEvent(*enqueuing->event) == CL_SUCCESS)
        pending_add(enqueuing->queue, *enqueuing->event, &enqueuing->request);
}

static inline void enqueuing_end(struct enqueuing *enqueuing) {
    struct queue *queue = enqueuing->queue;
    bool has_waited = enqueuing->request.flags & REQUEST_WAITS;
    if (queue && has_waited && queue->is_in_order)
        queue->awaited = 0;
    if (has_waited)
        pending_collect(ANY_QUEUE);
    call_end(enqueuing->call);
}

// The body of a wrapper whose parameters have a queue and the EVENTS. The call passes them on as NEW_EVENTS, and gives
// an error. The operation is worked out only if that is none, so that the driver has checked every argument.
#define NEW_EVENTS awaited_count, awaited, enqueuing.event
#define ENQUEUE(flags, call, ...)                                                                                      \
    ({                                                                                                                 \
        struct enqueuing enqueuing;                                                                                    \
        enqueuing_begin(&enqueuing, WRAPPER, ANCHOR(), queue, flags, awaited_count, awaited, event);                   \
        cl_int outcome = call;                                                                                         \
        if (enqueuing_return(&enqueuing, outcome)) {                                                                   \
            struct operation operation = __VA_ARGS__;                                                                  \
            enqueuing_count(&enqueuing, &operation);                                                                   \
        }                                                                                                              \
        enqueuing_end(&enqueuing);                                                                                     \
        outcome;                                                                                                       \
    })
