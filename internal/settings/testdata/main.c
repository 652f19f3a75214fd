// Prints what the runtime makes of the settings in its environment. With the argument "monitor", that is in monitor
// mode.
#include <stdio.h>
#include <string.h>

#include "job/settings.h"

static bool is_monitored;

bool monitor_is_on(void) {
    return is_monitored;
}

const char *modules_embedded_settings(void) {
    return NULL;
}

void say(void) {
}

void warn(void) {
}

void store_limit(void) {
}

static const char *truth(bool holds) {
    return holds ? "true" : "false";
}

static void print(const char *name, const char *type, enum setting setting) {
    if (strcmp(type, "TEXT") == 0)
        printf("%s %s\n", name, setting_text(setting) ?: "");
    else if (strcmp(type, "WORDS") == 0)
        printf("%s %s %s\n", name, truth(setting_lists(setting, "trace")), truth(setting_lists(setting, "io")));
    else if (strcmp(type, "RANKS") == 0)
        for (unsigned rank = 0; rank < 8; rank++)
            printf("%s %s\n", name, truth(settings_select_rank(rank)));
    else
        printf("%s %ld\n", name, setting_number(setting));
}

int main(int count, char **arguments) {
    is_monitored = count > 1 && strcmp(arguments[1], "monitor") == 0;
    settings_read(true);
#define SETTING(name, type, ...) print("PAT_RT_" #name, #type, SETTING_##name);
#define ALIAS(name, newer)
#define IGNORED(name)
#define UNSUPPORTED(name)
#include "tables/settings.def"
    printf("%u\n", settings.callers);
}
