#include "thread/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/system.h"
#include "base/text.h"
#include "job/settings.h"
#include "store/message.h"
#include "store/metadata.h"

#define COUNT(name) PERF_COUNT_##name
#define CACHE(cache, operation, result)                                                                                \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct known {
    const char *names[2];
    const char *members; // of a group
    uint32_t type;
    uint64_t config;
} table[] = {
#define EVENT(name, other, type, config, meaning) {{name, other}, NULL, PERF_TYPE_##type, config},
#define GROUP(name, members) {{name, ""}, members, 0, 0},
#include "thread/events.def"
};

enum { NAME_SIZE = 64 };

struct event events[MAX_EVENTS];
unsigned event_count;
struct event sampled_event;

// What is to be said at run time of the events that cannot be counted.
static char missing[512];

// An experiment on overflows takes the first event, unless the list marks one.
static bool samples_next;

long event_open(const struct event *event, int leader) {
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->type,
        .config = event->config,
        .sample_period = event->period,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0,
        .exclude_user = !event->in_user,
        .exclude_kernel = !event->in_kernel,
        .exclude_hv = true,
    };
    bool is_miss = event->config == COUNT(HW_CACHE_MISSES);
    if (CACHE_EVENTS_ARE_OF_L1 && event->type == PERF_TYPE_HARDWARE &&
        (is_miss || event->config == COUNT(HW_CACHE_REFERENCES))) {
        attributes.type = PERF_TYPE_HW_CACHE;
        attributes.config = is_miss ? CACHE(LL, READ, MISS) : CACHE(LL, READ, ACCESS);
    }
    return SYSTEM(perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static const struct known *find(const char *name) {
    for (const struct known *known = table; known < table + COUNT_OF(table); known++)
        if (strcasecmp(name, known->names[0]) == 0 || strcasecmp(name, known->names[1]) == 0)
            return known;
    return NULL;
}

static const char *nearest(const char *name) {
    const char *best = table[0].names[0];
    for (size_t i = 0; i < 2 * COUNT_OF(table); i++) {
        const char *other = table[i / 2].names[i % 2];
        if (*other && text_distance(name, text_length(name), other) < text_distance(name, text_length(name), best))
            best = other;
    }
    return best;
}

// Reads perf's form of a raw event, such as r01c7.
static bool parse_raw(const char *name, struct event *event) {
    size_t digits = text_length(name) - 1;
    if ((*name != 'r' && *name != 'R') || digits < 1 || digits > 16 ||
        strspn(name + 1, "0123456789abcdefABCDEF") != digits)
        return false;
    event->type = PERF_TYPE_RAW;
    event->config = strtoull(name + 1, NULL, 16);
    return true;
}

// Removes a last :u, :k or :uk, and returns what follows the colon. Counts are of user mode unless it says otherwise.
static const char *take_modes(char *name) {
    char *colon = strrchr(name, ':');
    if (!colon || colon == name || !colon[1] || colon[1 + strspn(colon + 1, "ukUK")])
        return "u";
    *colon = '\0';
    return colon + 1;
}

static bool happens_in_kernel(const struct event *event) {
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == COUNT(SW_CONTEXT_SWITCHES) || event->config == COUNT(SW_CPU_MIGRATIONS));
}

static enum xf_event_state try_event(const struct event *event) {
    long file = event_open(event, -1);
    if (file >= 0)
        SYSTEM(close, file);
    if (file >= 0)
        return XF_EVENT_COUNTED;
    return file == -EACCES || file == -EPERM ? XF_EVENT_DENIED : XF_EVENT_ABSENT;
}

static void record(const char *name, enum xf_event_state state) {
    uint64_t space[(sizeof(struct xf_event) + NAME_SIZE) / 8] = {0};
    struct xf_event *event = (struct xf_event *)space;
    event->state = state;
    format(event->name, NAME_SIZE, "%s", name);
    metadata_add(XF_EVENT, &event->record, sizeof space);
}

// The usual periods are primes, so as not to keep step with a loop. Below the least, a thread would do little but take
// signals.
static uint64_t choose_period(const struct event *event, uint64_t asked) {
    uint64_t usual = 100003, least = 10000;
    if (event->type == PERF_TYPE_SOFTWARE && event->config > COUNT(SW_TASK_CLOCK))
        usual = 101, least = 1;
    else if (event->type == PERF_TYPE_SOFTWARE)
        usual = 1000003, least = 100000;
    else if (event->type == PERF_TYPE_HARDWARE && event->config <= COUNT(HW_INSTRUCTIONS))
        usual = 10000019, least = 100000;
    return !asked ? usual : asked < least ? least : asked;
}

// A signal for an event in the kernel would cut short the call that it fell in.
static void add_sampled(struct event event, const char *digits) {
    size_t length = text_length(digits);
    event.period = choose_period(&event, strtoull(digits, NULL, 10));
    bool is_sampled = !sampled_event.period && !event.in_kernel && length < 16 &&
                      strspn(digits, "0123456789") == length && try_event(&event) == XF_EVENT_COUNTED;
    char shown[NAME_SIZE];
    if (is_sampled) {
        sampled_event = event;
        FORMAT(shown, "%s@%lu", event.name, event.period);
    } else {
        FORMAT(shown, "%s%s%s", event.name, length ? "@" : "", digits);
        length = text_length(missing);
        format(missing + length, sizeof missing - length, "%s%s (for samples)", length ? ", " : "", shown);
    }
    record(shown, is_sampled ? XF_EVENT_SAMPLED : XF_EVENT_NOT_SAMPLED);
}

enum need { OPTIONAL, BY_DEFAULT, REQUIRED };

static void add_list(const char *list, enum need need);

static void add(char *name, enum need need) {
    char *period = strchr(name, '@');
    if (period)
        *period++ = '\0';
    const char *modes = take_modes(name);
    const struct known *known = find(name);
    if (known && known->members && !period) {
        bool is_default = need == REQUIRED && text_after(known->names[0], "default");
        add_list(known->members, is_default ? BY_DEFAULT : need);
        return;
    }
    if (known && known->members) // a group has no period
        known = NULL;
    const char *digits = period ?: samples_next ? "" : NULL;
    samples_next = false;
    struct event event = {.type = known ? known->type : 0, .config = known ? known->config : 0};
    bool is_valid = known || parse_raw(name, &event);
    event.in_user = strpbrk(modes, "uU");
    event.in_kernel = strpbrk(modes, "kK") || happens_in_kernel(&event);
    char shown[NAME_SIZE];
    FORMAT(shown, "%s%s", known ? known->names[0] : name, !strpbrk(modes, "kK") ? "" : event.in_user ? ":uk" : ":k");
    for (unsigned i = 0; i < event_count; i++) {
        if (strcasecmp(events[i].name, shown) != 0)
            continue;
        if (digits)
            add_sampled(events[i], digits);
        return;
    }
    enum xf_event_state state = !is_valid                   ? XF_EVENT_UNKNOWN
                                : event_count == MAX_EVENTS ? XF_EVENT_TOO_MANY
                                                            : try_event(&event);
    if (state == XF_EVENT_COUNTED) {
        event.name = strdup(shown) ?: "";
        events[event_count++] = event;
    }
    if (state == XF_EVENT_COUNTED || need != OPTIONAL)
        record(shown, state);
    if (state == XF_EVENT_COUNTED && digits)
        add_sampled(event, digits);
    size_t length = text_length(missing);
    if (state != XF_EVENT_COUNTED && (need == REQUIRED || (need == BY_DEFAULT && digits)))
        format(missing + length, sizeof missing - length, is_valid ? "%s%s" : "%s%s (unknown; the nearest is %s)",
               length ? ", " : "", shown, nearest(name));
}

static void add_list(const char *list, enum need need) {
    const char *separators = ", \t";
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        int length = (int)strcspn(list, separators);
        bool is_optional = length > 2 && list[0] == '(' && list[length - 1] == ')';
        char name[NAME_SIZE];
        FORMAT(name, "%.*s", length - 2 * is_optional, list + is_optional);
        add(name, is_optional ? OPTIONAL : need);
        list += length;
    }
}

void events_choose(bool speaks) {
    bool is_on_overflow =
        setting_lists(SETTING_EXPERIMENT, "samp_cs_ovfl") || setting_lists(SETTING_EXPERIMENT, "samp_pc_ovfl");
    const char *list = setting_text(SETTING_PERFCTR) ?: is_on_overflow ? "cycles" : "";
    samples_next = is_on_overflow && !strchr(list, '@');
    add_list(list, REQUIRED);
    // Not through warn: the report has its own words for this.
    if (*missing && speaks)
        say("pat[WARNING][%u]: the run goes on without the counters %s; the report says why", store->pe, missing);
}
