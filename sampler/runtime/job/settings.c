#include "job/settings.h"

#include <ctype.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pwd.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/notes.h"
#include "base/system.h"
#include "base/text.h"
#include "job/monitor.h"
#include "store/message.h"
#include "store/metadata.h"
#include "unwind/unwind.h"

#define PREFIX "PAT_RT_"

enum { IS_IGNORED = -1, IS_UNSUPPORTED = -2 };

enum type { AS_TEXT, AS_WORDS, AS_RANKS, AS_FLAG, AS_COUNT, AS_MICROSECONDS, AS_TIME, AS_SIZE, AS_PERCENT };

static const struct variable {
    const char *name;
    int setting;
    enum type type;
    const char *preset;
    const char *monitored;
    const char *pattern;
    const char *expected;
} variables[] = {
#define SETTING(word, type, preset, monitored, pattern, expected, help)                                                \
    {#word, SETTING_##word, AS_##type, preset, monitored, "^(" pattern ")$", expected},
#define ALIAS(word, newer) {.name = #word, .setting = SETTING_##newer},
#define IGNORED(word) {.name = #word, .setting = IS_IGNORED},
#define UNSUPPORTED(word) {.name = #word, .setting = IS_UNSUPPORTED},
#include "tables/settings.def"
};

struct settings settings;

static const char *given[SETTING_COUNT];
static const char *texts[SETTING_COUNT];
static int64_t numbers[SETTING_COUNT];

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
    value += strspn(value, " \t\n\v\f\r");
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
            given[variable->setting] = copy_trimmed(equals + 1);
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
    if (!given[setting] || text_equal(variable->pattern, "^(.+)$") ||
        OF_LIBC(regcomp)(&pattern, variable->pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return;
    bool is_valid = OF_LIBC(regexec)(&pattern, given[setting], 0, NULL, 0) == 0;
    if (!is_valid && monitor_is_on()) {
        warn(PREFIX "%s is not valid, and is ignored; give %s", variable->name, variable->expected);
        given[setting] = NULL;
    } else if (!is_valid) {
        char seconds[32];
        if (FORMAT(seconds, "%ss", given[setting]) && !given[setting][strspn(given[setting], "0123456789.")] &&
            OF_LIBC(regexec)(&pattern, seconds, 0, NULL, 0) == 0) {
            say("pat[FATAL]: " PREFIX "%s=%s has no unit, so the program was not started; for seconds, write %s",
                variable->name, given[setting], seconds);
            SYSTEM(exit_group, 1);
        }
        say("pat[FATAL]: " PREFIX "%s=%s is not valid, so the program was not started; give %s", variable->name,
            given[setting], variable->expected);
        SYSTEM(exit_group, 1);
    }
    OF_LIBC(regfree)(&pattern);
}

static int64_t factor_of(enum type type, const char *unit) {
#define UNIT(of, start, factor)                                                                                        \
    if (type == AS_##of && strncasecmp(unit, start, text_length(start)) == 0)                                          \
        return factor;
#include "tables/units.def"
    return 1;
}

static int64_t number_in(const char *value, enum type type) {
    const char *unit = value + strspn(value, "0123456789. ");
    int64_t factor = factor_of(type, unit);
    int64_t number = unit == value ? factor : (int64_t)take_number(&value) * factor;
    for (value += *value == '.'; isdigit((unsigned char)*value); value++)
        number += (factor /= 10) * (*value - '0');
    return number;
}

// A shell leaves a ~ alone in quotes, and none sees an embedded value.
static const char *with_home(const char *path) {
    if (!path || *path != '~')
        return path;
    char name[256];
    int length = (int)strcspn(path, "/");
    FORMAT(name, "%.*s", length - 1, path + 1);
    const char *home = *name ? NULL : environment("HOME");
    const struct passwd *user = home && *home ? NULL : *name ? getpwnam(name) : getpwuid(getuid());
    home = user ? user->pw_dir : home;
    char *whole;
    return home && *home && asprintf(&whole, "%s%s", home, path + length) > 0 ? whole : path;
}

static void parse(enum setting setting) {
    const struct variable *variable = variable_of(setting);
    bool is_ignored = monitor_is_on() && text_equal(variable->monitored, "ignored");
    const char *preset = monitor_is_on() && !is_ignored ? variable->monitored : variable->preset;
    if (is_ignored)
        given[setting] = NULL;
    check(setting);
    texts[setting] = given[setting] ?: *preset ? preset : NULL;
    if (variable->type == AS_TEXT)
        texts[setting] = with_home(texts[setting]);
    if (variable->type >= AS_FLAG)
        numbers[setting] = number_in(texts[setting], variable->type);
}

static void interpret(void) {
    store_limit((size_t)numbers[SETTING_DATA_LIMIT], !numbers[SETTING_SUMMARY]);
    settings.tracing = setting_lists(SETTING_EXPERIMENT, "trace");
    settings.logs_calls = !numbers[SETTING_SUMMARY];
    settings.interval_ns = (uint64_t)numbers[SETTING_SAMPLING_INTERVAL];
    bool is_flat =
        (setting_lists(SETTING_EXPERIMENT, "samp_pc_time") || setting_lists(SETTING_EXPERIMENT, "samp_pc_ovfl")) &&
        !given[SETTING_CALLSTACK];
    int64_t callers = is_flat ? 0 : numbers[SETTING_CALLSTACK];
    settings.callers = callers < MAX_FRAMES ? (unsigned)callers : MAX_FRAMES - 1;
    settings.overhead_limit = (int)numbers[SETTING_OVERHEAD_LIMIT];
    settings.converts = numbers[SETTING_REPORT_METHOD];
    settings.report_timeout_ns = (uint64_t)numbers[SETTING_REPORT_TIMEOUT];
}

void settings_read(bool speaks) {
    struct note note = note_of_program(NOTE_SETTINGS, NULL);
    const char *embedded = note.content; // assignments, each ending with a zero byte
    for (size_t at = 0; at < note.size; at += strnlen(embedded + at, note.size - at) + 1)
        take(embedded + at, speaks);
    for (char **entry = environ; *entry; entry++)
        take(*entry, speaks);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        parse(setting);
    interpret();
}

void settings_record(void) {
    char assignment[XF_PAGE];
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (!given[setting])
            continue;
        FORMAT(assignment, PREFIX "%s=%s", variable_of(setting)->name, given[setting]);
        metadata_add_text(XF_TEXT_SETTING, assignment);
    }
}

const char *setting_text(enum setting setting) {
    return texts[setting];
}

int64_t setting_number(enum setting setting) {
    return numbers[setting];
}

bool setting_lists(enum setting setting, const char *word) {
    for (const char *item = texts[setting]; item && *item; item += strspn(item, ", ")) {
        size_t length = strcspn(item, ", ");
        if (length == text_length(word) && strncasecmp(item, word, length) == 0)
            return true;
        item += length;
    }
    return false;
}

bool settings_select_rank(unsigned rank) {
    const char *ranks = texts[SETTING_EXPFILE_PES];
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
