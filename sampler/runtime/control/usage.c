#include "control/usage.h"

#include <string.h>
#include <sys/resource.h>

#include "base/system.h"
#include "base/text.h"
#include "control/energy.h"
#include "control/window.h"
#include "job/monitor.h"
#include "store/census.h"
#include "store/store.h"

// getrusage visits every thread, so not every sample calls it.
enum { RESOURCE_PERIOD = 50 * MILLISECOND };
enum { SECTOR = 512 };

static uint64_t started_ns;
static uint64_t resources_due_ns;

// The kernel's counts less the header's. They are those of pauses, and of the program before an exec, such as pat-run.
static struct resources {
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t disk_read_bytes;
    uint64_t disk_written_bytes;
} left_out;

static uint64_t ns_of(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static struct resources resources_less(struct resources less) {
    struct rusage now = {0};
    SYSTEM(getrusage, RUSAGE_SELF, &now);
    store->high_water_bytes = (uint64_t)now.ru_maxrss * 1024;
    return (struct resources){ns_of(now.ru_utime) - less.user_ns,
                              ns_of(now.ru_stime) - less.system_ns,
                              (uint64_t)now.ru_minflt - less.minor_faults,
                              (uint64_t)now.ru_majflt - less.major_faults,
                              (uint64_t)now.ru_inblock * SECTOR - less.disk_read_bytes,
                              (uint64_t)now.ru_oublock * SECTOR - less.disk_written_bytes};
}

static void keep(struct resources used) {
    store->user_ns = used.user_ns;
    store->system_ns = used.system_ns;
    store->minor_faults = used.minor_faults;
    store->major_faults = used.major_faults;
    store->disk_read_bytes = used.disk_read_bytes;
    store->disk_written_bytes = used.disk_written_bytes;
}

uint64_t usage_cpu_ns(int whose) {
    struct rusage now = {0};
    SYSTEM(getrusage, whose, &now);
    return ns_of(now.ru_utime) + ns_of(now.ru_stime);
}

// What a monitored step starts may have opted out.
static uint64_t children_ns(void) {
    return monitor_is_on() ? 0 : usage_cpu_ns(RUSAGE_CHILDREN);
}

static void renew_resources(void) {
    store->children_ns = children_ns();
    struct resources used = resources_less(left_out);
    if (pat_window.is_open)
        keep(used);
}

void usage_follow_window(bool opens) {
    if (opens)
        left_out =
            resources_less((struct resources){store->user_ns, store->system_ns, store->minor_faults,
                                              store->major_faults, store->disk_read_bytes, store->disk_written_bytes});
    else
        keep(resources_less(left_out));
}

void usage_start(void) {
    keep((struct resources){0});
    usage_follow_window(true);
    store->children_ns = store->earlier_children_ns = children_ns();
    store->start_unix_ns = clock_ns(CLOCK_REALTIME);
    started_ns = clock_ns(CLOCK_MONOTONIC);
    store->start_ticks = store->last_ticks = ticks();
    store->elapsed_ns = 0;
    resources_due_ns = 0;
}

uint64_t usage_started_ns(void) {
    return started_ns;
}

uint64_t usage_age_ns(uint64_t monotonic_ns) {
    return monotonic_ns > started_ns ? monotonic_ns - started_ns : 0;
}

uint64_t usage_ticks_at(uint64_t age_ns) {
    uint64_t ticks_so_far = ticks() - store->start_ticks;
    uint64_t ns_so_far = usage_age_ns(clock_ns(CLOCK_MONOTONIC)) + 1;
    return store->start_ticks + (uint64_t)((unsigned __int128)age_ns * ticks_so_far / ns_so_far);
}

uint64_t usage_renew(void) {
    uint64_t clock = (uint64_t)window_clock();
    if (store->window.last_clock)
        store->window.last_clock = clock;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    store->last_ticks = ticks();
    store->elapsed_ns = usage_age_ns(now_ns);
    census_renew();
    if (now_ns >= resources_due_ns) {
        resources_due_ns = now_ns + RESOURCE_PERIOD;
        renew_resources();
    }
    return now_ns;
}

void usage_renew_all(void) {
    resources_due_ns = 0;
    energy_renew(usage_renew(), true);
}

void usage_finish(void) {
    store->flags |= XF_WHOLE;
    usage_renew_all();
    census_finish();
    // Unlike getrusage's, this high-water mark starts afresh at exec.
    static char status[4096];
    read_file("/proc/thread-self/status", status, sizeof status);
    const char *field = strstr(status, "VmHWM:");
    if (field) {
        field += strcspn(field, "0123456789");
        store->high_water_bytes = take_number(&field) * 1024;
    }
}
