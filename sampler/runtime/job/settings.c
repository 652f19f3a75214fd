#include "job/settings.h"

#include <ctype.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <regex.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "job/monitor.h"
#include "store/facts.h"
#include "store/message.h"
#include "unwind/modules.h"
#include "unwind/unwind.h"

#define PREFIX "PAT_RT_"

enum { IS_IGNORED = -1, IS_UNSUPPORTED = -2 };

static const struct variable {
    const char *name;
    int setting;
    const char *pattern;
    const char *expected;
} variables[] = {
#define SETTING(name, pattern, expected, help) {#name, SETTING_##name, "^(" pattern ")$", expected},
#define INTERNAL(name, pattern, expected) SETTING(name, pattern, expected, "")
#define ALIAS(name, newer) {#name, SETTING_##newer, NULL, NULL},
#define IGNORED(name) {#name, IS_IGNORED, NULL, NULL},
#define UNSUPPORTED(name) {#name, IS_UNSUPPORTED, NULL, NULL},
#include "job/settings.def"
};

struct settings settings;

static const char *values[SETTING_COUNT];

static const struct variable *variable_of(enum setting setting) {
    const struct variable *variable = variables;
    while (variable->setting != (int)setting || !variable->pattern)
        variable++;
    return variable;
}

static void warn_of_unknown(const char *name, size_t length) {
    const struct variable *nearest = variables;
    for (const struct variable *variable = variables; variable < variables + COUNT_OF(variables); variable++)
        if (text_distance(name, length, variable->name) < text_distance(name, length, nearest->name))
            nearest = variable;
    warn(PREFIX "%.*s is not a setting, and is ignored; the nearest is " PREFIX "%s", (int)length, name, nearest->name);
}

// The copy outlives programs that write over their environment.
static const char *copy_trimmed(const char *value) {
    value += strspn(value, " \t\r\n");
    size_t length = text_length(value);
    while (length > 0 && isspace((unsigned char)value[length - 1]))
        length--;
    return length ? strndup(value, length) : NULL;
}

static void take(const char *assignment, bool speaks) {
    const char *name = text_after(assignment, PREFIX);
    const char *equals = name ? strchr(name, '=') : NULL;
    if (!equals)
        return;
    for (const struct variable *variable = variables; variable < variables + COUNT_OF(variables); variable++) {
        if (text_after(name, variable->name) != equals)
            continue;
        if (variable->setting >= 0)
            values[variable->setting] = copy_trimmed(equals + 1);
        else if (variable->setting == IS_UNSUPPORTED && speaks)
            warn(PREFIX "%s is not supported, and is ignored", variable->name);
        return;
    }
    if (speaks)
        warn_of_unknown(name, (size_t)(equals - name));
}

// Some programs and libraries define these functions themselves, with a regex_t of another size.
#define OF_LIBC(function) ((__typeof__(function) *)dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), #function))

static void check(enum setting setting) {
    const struct variable *variable = variable_of(setting);
    regex_t pattern;
    if (!values[setting] || text_equal(variable->pattern, "^(.+)$") ||
        OF_LIBC(regcomp)(&pattern, variable->pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return;
    bool is_valid = OF_LIBC(regexec)(&pattern, values[setting], 0, NULL, 0) == 0;
    if (!is_valid && monitor_is_on()) {
        warn(PREFIX "%s is not valid, and is ignored; give %s", variable->name, variable->expected);
        values[setting] = NULL;
    } else if (!is_valid) {
        char seconds[32];
        if (FORMAT(seconds, "%ss", values[setting]) && !values[setting][strspn(values[setting], "0123456789.")] &&
            OF_LIBC(regexec)(&pattern, seconds, 0, NULL, 0) == 0) {
            say("pat[FATAL]: " PREFIX "%s=%s has no unit, so the program was not started; for seconds, write %s",
                variable->name, values[setting], seconds);
            SYSTEM(exit_group, 1);
        }
        say("pat[FATAL]: " PREFIX "%s=%s is not valid, so the program was not started; give %s", variable->name,
            values[setting], variable->expected);
        SYSTEM(exit_group, 1);
    }
    OF_LIBC(regfree)(&pattern);
}

static uint64_t number(enum setting setting, uint64_t otherwise) {
    const char *value = values[setting];
    return value ? take_number(&value) : otherwise;
}

static int hundredths(const char *value) {
    int result = 100 * (int)take_number(&value);
    if (*value++ != '.')
        return result;
    for (int weight = 10; weight > 0 && isdigit((unsigned char)*value); weight /= 10)
        result += weight * (*value++ - '0');
    return result;
}

static size_t bytes(const char *value) {
    size_t count = take_number(&value);
    int unit = toupper((unsigned char)value[strspn(value, " ")]);
    return count << (unit == 'K' ? 10 : unit == 'M' ? 20 : 30);
}

static void interpret(void) {
    if (values[SETTING_DATA_LIMIT])
        store_limit(bytes(values[SETTING_DATA_LIMIT]));
    settings.tracing = setting_is(SETTING_EXPERIMENT, "trace");
    settings.logs_calls = setting_is(SETTING_SUMMARY, "0");
    // A digest needs few samples, and every job pays for them.
    settings.interval_ns = number(SETTING_SAMPLING_INTERVAL, monitor_is_on() ? 25000 : 10000) * MICROSECOND;
    uint64_t callers = number(SETTING_CALLSTACK, setting_is(SETTING_EXPERIMENT, "samp_pc_time") ? 0 : MAX_FRAMES);
    settings.callers = callers < MAX_FRAMES ? (unsigned)callers : MAX_FRAMES - 1;
    const char *limit = values[SETTING_OVERHEAD_LIMIT];
    settings.overhead_limit =
        setting_is(SETTING_OVERHEAD_LIMIT, "off") ? OVERHEAD_OFF : hundredths(limit ? limit : "2");
    settings.converts = !setting_is(SETTING_REPORT_METHOD, "0");
    settings.report_timeout_ns = setting_duration_ns(SETTING_REPORT_TIMEOUT, 60ull * SECOND);
}

// The others are meant for the user's own profiles.
static bool is_heeded_by_monitor(enum setting setting) {
    return setting == SETTING_JOB_LOG || setting == SETTING_MIN_TIME || setting == SETTING_SAMPLING_INTERVAL ||
           setting == SETTING_REPORT_TIMEOUT || setting == SETTING_REPORT_SUMMARY;
}

void settings_read(bool speaks) {
    size_t size = 0;
    const char *embedded = modules_embedded_settings(&size);
    for (size_t at = 0; at < size; at += strnlen(embedded + at, size - at) + 1)
        take(embedded + at, speaks);
    for (char **entry = environ; *entry; entry++)
        take(*entry, speaks);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (monitor_is_on() && !is_heeded_by_monitor(setting))
            values[setting] = NULL;
        check(setting);
    }
    interpret();
}

void settings_record(void) {
    char assignment[XF_PAGE];
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (!values[setting])
            continue;
        FORMAT(assignment, PREFIX "%s=%s", variable_of(setting)->name, values[setting]);
        facts_add_text(XF_TEXT_SETTING, assignment);
    }
}

const char *setting_text(enum setting setting) {
    return values[setting];
}

bool setting_is(enum setting setting, const char *word) {
    return values[setting] && strcasecmp(values[setting], word) == 0;
}

bool setting_lists(enum setting setting, const char *word) {
    for (const char *item = values[setting]; item && *item; item += strspn(item, ", ")) {
        size_t length = strcspn(item, ", ");
        if (length == text_length(word) && strncasecmp(item, word, length) == 0)
            return true;
        item += length;
    }
    return false;
}

uint64_t setting_duration_ns(enum setting setting, uint64_t otherwise) {
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"ms", MILLISECOND}, {"m", 60ull * SECOND}, {"min", 60ull * SECOND}, {"h", 3600ull * SECOND}};
    const char *value = values[setting];
    if (!value)
        return otherwise;
    uint64_t unit = SECOND;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(value + strspn(value, "0123456789. "), units[i].name) == 0)
            unit = units[i].ns;
    uint64_t ns = take_number(&value) * unit;
    for (value += *value == '.'; isdigit((unsigned char)*value); value++)
        ns += (unit /= 10) * (uint64_t)(*value - '0');
    return ns;
}

bool settings_select_rank(unsigned rank) {
    const char *ranks = values[SETTING_EXPFILE_PES];
    if (!ranks || !isdigit((unsigned char)*ranks))
        return true;
    for (; *ranks; ranks += strspn(ranks, ", ")) {
        uint64_t first = take_number(&ranks);
        uint64_t last = first;
        if (*ranks == '-') {
            ranks++;
            last = take_number(&ranks);
        }
        if (first <= rank && rank <= last)
            return true;
    }
    return false;
}
