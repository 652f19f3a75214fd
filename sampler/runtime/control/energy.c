#include "control/energy.h"

#include <limits.h>

#include "base/system.h"
#include "base/text.h"
#include "control/window.h"
#include "job/settings.h"
#include "store/store.h"

// A meter wraps round in some minutes at full power.
static const uint64_t period_ns = 10ull * SECOND;

enum { MAX_METERS = 32, MAX_PARTS = 4, ZONE_SIZE = 32 };

static struct meter {
    char zone[ZONE_SIZE];
    uint64_t range;
    uint64_t last;
    uint64_t *sum;
} meters[MAX_METERS];
static unsigned meter_count;
static uint64_t due_ns;
static bool is_reading;

static bool read_field(const char *zone, const char *field, char text[ZONE_SIZE]) {
    static char path[PATH_MAX];
    FORMAT(path, "%s/%s/%s", setting_text(SETTING_POWERCAP_DIR), zone, field);
    return read_file(path, text, ZONE_SIZE) > 0;
}

static bool read_number(const char *zone, const char *field, uint64_t *number) {
    char text[ZONE_SIZE];
    const char *digits = text;
    if (!read_field(zone, field, text))
        return false;
    *number = take_number(&digits);
    return digits != text;
}

// False when there is no such zone. Those of cores and of the whole platform overlap the two kinds kept.
static bool add_meter(const char *zone) {
    char name[ZONE_SIZE];
    if (meter_count == MAX_METERS || !read_field(zone, "name", name))
        return false;
    struct meter *meter = &meters[meter_count];
    FORMAT(meter->zone, "%s", zone);
    meter->sum = text_after(name, "package") ? &store->package_microjoules
                 : text_after(name, "dram")  ? &store->memory_microjoules
                                             : NULL;
    meter_count += meter->sum && read_number(zone, "energy_uj", &meter->last) &&
                   read_number(zone, "max_energy_range_uj", &meter->range);
    return true;
}

// AMD's zones go by Intel's name too.
void energy_start(void) {
    char zone[ZONE_SIZE];
    for (unsigned long socket = 0; process_is_first() && FORMAT(zone, "intel-rapl:%lx", socket); socket++) {
        // Most systems let only root read the meters.
        if (!add_meter(zone) || meter_count == 0)
            break;
        for (unsigned long part = 0; part < MAX_PARTS && FORMAT(zone, "intel-rapl:%lx:%lx", socket, part); part++)
            if (!add_meter(zone))
                break;
    }
}

void energy_renew(uint64_t monotonic_ns, bool is_last) {
    if (meter_count == 0 || !process_is_first() || (!is_last && monotonic_ns < due_ns) ||
        __atomic_test_and_set(&is_reading, __ATOMIC_ACQUIRE))
        return;
    due_ns = monotonic_ns + period_ns;
    for (struct meter *meter = meters; meter < meters + meter_count; meter++) {
        uint64_t now;
        if (!read_number(meter->zone, "energy_uj", &now))
            continue;
        if (pat_window.is_open)
            *meter->sum += now - meter->last + (now < meter->last ? meter->range : 0);
        meter->last = now;
    }
    __atomic_clear(&is_reading, __ATOMIC_RELEASE);
}
