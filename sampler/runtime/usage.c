#include "usage.h"

#include <string.h>
#include <sys/resource.h>

#include "energy.h"
#include "store.h"
#include "system.h"
#include "text.h"

// getrusage visits every thread, so not every sample calls it.
enum { RESOURCE_PERIOD = 50 * MILLISECOND };

static uint64_t started_ns;
static uint64_t resources_due_ns;
// exec keeps the counts of the program before, such as pat-run.
static struct rusage inherited;

static uint64_t ns_of(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static void renew_resources(void) {
    struct rusage now = inherited;
    SYSTEM(getrusage, RUSAGE_SELF, &now);
    store->user_ns = ns_of(now.ru_utime) - ns_of(inherited.ru_utime);
    store->system_ns = ns_of(now.ru_stime) - ns_of(inherited.ru_stime);
    store->minor_faults = (uint64_t)(now.ru_minflt - inherited.ru_minflt);
    store->major_faults = (uint64_t)(now.ru_majflt - inherited.ru_majflt);
    store->high_water_bytes = (uint64_t)now.ru_maxrss * 1024;
}

void usage_start(void) {
    SYSTEM(getrusage, RUSAGE_SELF, &inherited);
    store->start_unix_ns = clock_ns(CLOCK_REALTIME);
    started_ns = clock_ns(CLOCK_MONOTONIC);
    store->start_ticks = store->last_ticks = ticks();
    store->elapsed_ns = 0;
    resources_due_ns = 0;
    renew_resources();
}

uint64_t usage_age_ns(uint64_t monotonic_ns) {
    return monotonic_ns - started_ns;
}

uint64_t usage_renew(void) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    store->last_ticks = ticks();
    store->elapsed_ns = usage_age_ns(now_ns);
    if (now_ns >= resources_due_ns) {
        resources_due_ns = now_ns + RESOURCE_PERIOD;
        renew_resources();
    }
    return now_ns;
}

void usage_finish(void) {
    resources_due_ns = 0;
    energy_renew(usage_renew(), true);
    // Unlike getrusage's, this high-water mark starts afresh at exec.
    static char status[4096];
    read_file("/proc/self/status", status, sizeof status);
    const char *field = strstr(status, "VmHWM:");
    if (field) {
        field += strcspn(field, "0123456789");
        store->high_water_bytes = take_number(&field) * 1024;
    }
}
