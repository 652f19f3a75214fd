// A launch cannot be forgotten at its first record, since a graph's has many. So a ring keeps the latest.
#include "launches.h"

#include "device/brief_lock.h"

enum { KEPT = 1 << 16 };

static struct launch ring[KEPT];
static uint64_t launch_count;

// A ring too, of numbers. Those with one hash form a chain, from the newest back to where the ring has forgotten.
static struct number {
    uint32_t number;
    uint64_t serial; // of the launch
    uint64_t older;
} numbers[2 * KEPT];
static uint64_t number_count;
static uint64_t newest[KEPT];

static struct brief_lock lock;

static int64_t unreported, dropped;

// What was dropped mostly belongs to launches that have had no record.
static void settle_dropped(void) {
    static int64_t told;
    int64_t missing = dropped > unreported ? dropped : unreported;
    pat_device_count_dropped(missing - told);
    told = missing;
}

static struct launch *launch_at(uint64_t serial) {
    return serial && ring[serial % KEPT].serial == serial ? &ring[serial % KEPT] : NULL;
}

static struct launch *find(uint32_t number) {
    for (uint64_t at = newest[number % KEPT]; at && number_count - at < COUNT_OF(numbers);
         at = numbers[at % COUNT_OF(numbers)].older)
        if (numbers[at % COUNT_OF(numbers)].number == number)
            return launch_at(numbers[at % COUNT_OF(numbers)].serial);
    return NULL;
}

static void add_number(uint64_t serial, uint32_t number) {
    numbers[++number_count % COUNT_OF(numbers)] = (struct number){number, serial, newest[number % KEPT]};
    newest[number % KEPT] = number_count;
}

void launches_open(struct launch *launch, uint32_t number) {
    brief_lock_take(&lock);
    launch->serial = ++launch_count;
    ring[launch->serial % KEPT] = *launch;
    add_number(launch->serial, number);
    brief_lock_release(&lock);
}

void launches_add_number(const struct launch *launch, uint32_t number) {
    brief_lock_take(&lock);
    if (launch->serial && !find(number))
        add_number(launch->serial, number);
    brief_lock_release(&lock);
}

void launches_close(const struct launch *launch, bool has_succeeded) {
    struct launch forgotten = *launch;
    brief_lock_take(&lock);
    struct request *request = &(launch_at(launch->serial) ?: &forgotten)->request;
    pat_device_end(request, has_succeeded);
    unreported += request->is_owed;
    settle_dropped();
    brief_lock_release(&lock);
}

static void report(struct launch *launch, struct operation *operation, uint64_t start_ns, uint64_t end_ns) {
    struct request *request = &launch->request;
    unreported -= request->is_owed;
    if (operation) {
        operation->host = operation->sort == XF_TO_DEVICE     ? launch->from
                          : operation->sort == XF_FROM_DEVICE ? launch->to
                                                              : 0;
        pat_device_count(request, operation);
        if (start_ns)
            pat_device_ran(&(struct run){request, start_ns, end_ns}, 1);
    }
    request->is_owed = false;
}

void launches_report(uint32_t number, struct operation *operation, uint64_t start_ns, uint64_t end_ns) {
    if (brief_lock_is_own(&lock))
        return;
    brief_lock_take(&lock);
    struct launch *launch = find(number);
    if (launch)
        report(launch, operation, start_ns, end_ns);
    else
        dropped += operation != NULL;
    settle_dropped();
    brief_lock_release(&lock);
}

void launches_count_dropped(uint64_t count) {
    if (brief_lock_is_own(&lock))
        return;
    brief_lock_take(&lock);
    dropped += (int64_t)count;
    settle_dropped();
    brief_lock_release(&lock);
}
