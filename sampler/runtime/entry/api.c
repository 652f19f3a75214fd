#include "entry/api.h"

#include "control/control.h"
#include "control/raw_file.h"
#include "job/settings.h"
#include "process/process.h"
#include "thread/thread.h"
#include "trace/region.h"

enum { STATE_OFF, STATE_ON };

static int record(enum api_scope scope, int state) {
    if (!process_is_measured)
        return STATE_OFF;
    bool was_on = control_is_on();
    bool applies = scope == API_ANY_RUN || (scope == API_TRACING_RUN) == settings.tracing;
    if (applies && (state == STATE_OFF || state == STATE_ON))
        control_switch(state == STATE_ON);
    return was_on;
}

static unsigned long flush(void) {
    if (!process_is_measured)
        return 0;
    raw_file_flush();
    return (unsigned long)store->pages * XF_PAGE;
}

static int counters(const char *names[], unsigned long values[], int room) {
    int64_t counts[MAX_EVENTS];
    if (values && event_count > 0 && !(current_thread && counters_read(current_thread, counts)))
        return -1;
    for (int i = 0; i < room && i < (int)event_count; i++) {
        if (names)
            names[i] = events[i].name;
        if (values)
            values[i] = (unsigned long)counts[i];
    }
    return (int)event_count;
}

EXPORT const struct api *pat_api_table(void) {
    static const struct api api = {
        sizeof api, record, region_begin, region_end, region_push, region_pop, flush, counters,
    };
    process_start();
    return process_is_measured ? &api : NULL;
}
