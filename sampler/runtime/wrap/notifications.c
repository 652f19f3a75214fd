// libc's own call of pthread_create is seen by no wrapper, so it is given another function to call. The value must pass
// untouched and may be used at any later time, so each of the program's functions has a stub of its own, for good.
#include "wrap/notifications.h"

#include <mqueue.h>
#include <netdb.h>

#include "base/interpose.h"
#include "base/stubs.h"
#include "base/system.h"
#include "control/raw_file.h"
#include "store/store.h"

static void (*adopt_thread)(void *routine);
static void *functions[STUB_COUNT];

#define STUB(i)                                                                                                        \
    static void notify_##i(union sigval value) {                                                                       \
        adopt_thread(functions[i]);                                                                                    \
        ((notified_function *)functions[i])(value);                                                                    \
    }
EACH_STUB(STUB)
#define NAME(i) notify_##i,
static notified_function *const stubs[] = {EACH_STUB(NAME)};

void notifications_start(void (*adopt)(void *routine)) {
    adopt_thread = adopt;
}

void notification_measure(struct sigevent *event) {
    if (event->sigev_notify != SIGEV_THREAD || !event->sigev_notify_function ||
        is_own_code(event->sigev_notify_function) || !adopt_thread || !process_is_measured || !raw_file_attach())
        return;
    int stub = stub_for(functions, event->sigev_notify_function);
    if (stub >= 0)
        event->sigev_notify_function = stubs[stub];
}

struct sigevent *notification_copy(const struct sigevent *event, struct sigevent *copy) {
    if (!is_readable((uintptr_t)event) || event->sigev_notify != SIGEV_THREAD)
        return (struct sigevent *)event;
    *copy = *event;
    notification_measure(copy);
    return copy;
}

EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer) {
    return NEXT_IN("librt.so.1", timer_create)(clock, notification_copy(event, &(struct sigevent){0}), timer);
}

EXPORT int mq_notify(mqd_t queue, const struct sigevent *event) {
    return NEXT_IN("librt.so.1", mq_notify)(queue, notification_copy(event, &(struct sigevent){0}));
}

EXPORT int getaddrinfo_a(int mode, struct gaicb *list[__restrict], int length, struct sigevent *event) {
    return NEXT_IN("libanl.so.1", getaddrinfo_a)(mode, list, length, notification_copy(event, &(struct sigevent){0}));
}
