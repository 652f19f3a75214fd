// The threads that libc starts to call a function, for SIGEV_THREAD.
#pragma once

#include <signal.h>

typedef void notified_function(union sigval);

// The first measures the thread that calls it, as one that runs that routine.
void notifications_start(void (*adopt)(void *routine));

// Changes such an event so that its thread is measured. It may have been changed already.
void notification_measure(struct sigevent *event);

// The same, in a copy, for a call that keeps no pointer to the event. That may be NULL.
struct sigevent *notification_copy(const struct sigevent *event, struct sigevent *copy);
