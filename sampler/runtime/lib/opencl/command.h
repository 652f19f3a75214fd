// Recording one call that puts a command on a queue.
#pragma once

#include "queues.h"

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

void enqueuing_begin(struct enqueuing *enqueuing, struct wrapped *wrapped, void *cfa, handle queue, unsigned flags,
                     EVENTS);
// True if the command was taken and is recorded. Then enqueuing_count comes next.
bool enqueuing_return(struct enqueuing *enqueuing, cl_int error);
void enqueuing_count(struct enqueuing *enqueuing, struct operation *operation);
void enqueuing_end(struct enqueuing *enqueuing);

// The body of a wrapper whose parameters have a queue and the EVENTS. The call passes them on as NEW_EVENTS, and gives
// an error. The operation is worked out only if that is none, so that the driver has checked every argument.
#define NEW_EVENTS awaited_count, awaited, enqueuing.event
#define ENQUEUE(flags, call, ...)                                                                                      \
    ({                                                                                                                 \
        struct enqueuing enqueuing;                                                                                    \
        enqueuing_begin(&enqueuing, WRAPPER, __builtin_dwarf_cfa(), queue, flags, awaited_count, awaited, event);      \
        cl_int outcome = call;                                                                                         \
        if (enqueuing_return(&enqueuing, outcome)) {                                                                   \
            struct operation operation = __VA_ARGS__;                                                                  \
            enqueuing_count(&enqueuing, &operation);                                                                   \
        }                                                                                                              \
        enqueuing_end(&enqueuing);                                                                                     \
        outcome;                                                                                                       \
    })
