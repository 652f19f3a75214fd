// The PAT_RT_ variables, as pat-build embedded them and the job's environment overrides them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum setting {
#define SETTING(name, ...) SETTING_##name,
#define ALIAS(name, newer)
#define IGNORED(name)
#define UNSUPPORTED(name)
#include "tables/settings.def"
#undef SETTING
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

// These give a setting's default when it is not set. A text with neither is NULL.
const char *setting_text(enum setting setting);
// In the units of units.def.
int64_t setting_number(enum setting setting);
// Whether WORDS hold this one.
bool setting_lists(enum setting setting, const char *word);

bool settings_select_rank(unsigned rank);
