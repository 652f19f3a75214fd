// The PAT_RT_ variables, as pat-build embedded them and the job's environment overrides them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum setting {
#define SETTING(name, pattern, expected, help) SETTING_##name,
#define INTERNAL(name, pattern, expected) SETTING_##name,
#define ALIAS(name, newer)
#define IGNORED(name)
#define UNSUPPORTED(name)
#include "job/settings.def"
#undef SETTING
#undef INTERNAL
#undef ALIAS
#undef IGNORED
#undef UNSUPPORTED
    SETTING_COUNT
};

enum { OVERHEAD_OFF = -1 };

struct settings {
    bool tracing;
    bool logs_calls;
    uint64_t interval_ns;
    unsigned callers;
    int overhead_limit; // hundredths of a percent, or OVERHEAD_OFF
    bool converts;
    uint64_t report_timeout_ns;
};

extern struct settings settings;

// Reads and checks them. A malformed value ends the process, rather than waste the job.
// Names that mean nothing are warned of only when speaks is set, so that one rank does it.
void settings_read(bool speaks);

// Keeps those that are set in the raw file.
void settings_record(void);

// The value, checked against its pattern, or NULL.
const char *setting_text(enum setting setting);
bool setting_is(enum setting setting, const char *word);
// Whether a comma-separated value holds the word.
bool setting_lists(enum setting setting, const char *word);
// Reads a number and its unit; with none, seconds.
uint64_t setting_duration_ns(enum setting setting, uint64_t otherwise);

bool settings_select_rank(unsigned rank);
