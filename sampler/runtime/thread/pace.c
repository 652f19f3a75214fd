#include "thread/pace.h"

uint64_t pace_renew(struct pace *pace) {
    enum { MEASURED_PER_TRUSTED = 64 };
    uint64_t before_ns = device_clock(), now_ticks = ticks(), after_ns = device_clock();
    pace->reach = 0;
    if (after_ns - before_ns > MICROSECOND) // the thread was interrupted
        return after_ns;
    pace->last = (struct clocks){now_ticks, (before_ns + after_ns) / 2};
    uint64_t span_ns = pace->last.ns - pace->first.ns, span_ticks = now_ticks - pace->first.ticks;
    if (span_ns > SECOND || !span_ns || !span_ticks) {
        pace->first = pace->last;
        return pace->last.ns;
    }
    pace->rate = (span_ns << 32) / span_ticks;
    uint64_t trusted_ns = span_ns / MEASURED_PER_TRUSTED < MILLISECOND ? span_ns / MEASURED_PER_TRUSTED : MILLISECOND;
    pace->reach = trusted_ns * span_ticks / span_ns;
    return pace->last.ns;
}
