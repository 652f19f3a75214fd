// Every such runtime finds its tools through a variable. Setting that would show in the program's environment and in
// its children's, so instead the imports of getenv in the files that may ask are pointed at a stand-in. Nothing is
// loaded until a runtime starts and asks.
#include "device/sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/interpose.h"
#include "base/system.h"
#include "base/text.h"
#include "device/askers.h"
#include "device/cupti.h"
#include "device/openacc.h"
#include "device/target.h"
#include "job/settings.h"
#include "store/message.h"

static const struct source {
    const char *library;
    const char *variable;
    const char *askers;
    const char *group;
    suitability *suits;
    const char *separator;
    bool yields;
} sources[] = {
#define JOINS(text) .separator = text
#define REPLACES .yields = false
#define YIELDS .yields = true
#define SOURCE(file, name, starts, option, test, other) {.library = file, name, starts, option, test, other},
#include "tables/sources.def"
};

enum { LONGEST_ANSWER = 1 << 20 };
static struct space answers[COUNT_OF(sources)];

bool source_path(const char *library, char path[PATH_MAX]) {
    const struct module *runtime = module_at((uintptr_t)source_path);
    if (!process_is_measured || !runtime || !setting_number(SETTING_ACC_RECORD))
        return false;
    const char *own = runtime->record->path;
    return format(path, PATH_MAX, "%.*s%s", (int)(base_name(own) - own), own, library) && file_exists(path);
}

void *source_load(const char *library, const char *symbol) {
    char path[PATH_MAX];
    void *loaded = source_path(library, path) ? dlopen(path, RTLD_NOW) : NULL;
    void *found = loaded ? dlsym(loaded, symbol) : NULL;
    forget_failed_look_up();
    return found;
}

bool pat_source_is_asked(const char *group) {
    return setting_lists(SETTING_GROUPS, group);
}

static bool may_ask(const struct module *module, const struct source *source) {
    return module && (!*source->group || pat_source_is_asked(source->group)) &&
           (!*source->askers || name_starts_as_any(module->record->path, source->askers));
}

// The asker may keep the text, or cut it up where it lies.
static __attribute__((noinline)) char *name_library(const struct source *source, const struct module *asker,
                                                    const char *variable, char *value) {
    char path[PATH_MAX];
    const char *rest = value && source->separator ? value : "";
    if (!may_ask(asker, source) || !source_path(source->library, path) || (source->suits && !source->suits(variable)))
        return value;
    if (source->yields && value && *value) {
        warn("%s names another tool, so Pat measures nothing through it", source->variable);
        return value;
    }
    if (source->separator && strpbrk(path, source->separator)) {
        warn("%s cannot hold the path %s, so Pat measures nothing through it; install Pat elsewhere", source->variable,
             path);
        return value;
    }
    size_t size = text_length(path) + text_length(rest) + 2;
    char *text = space_grow(&answers[source - sources], size, LONGEST_ANSWER);
    if (text)
        format(text, size, "%s%s%s", path, *rest ? source->separator : "", rest);
    return text ?: value;
}

static char *answer(const char *variable, char *value, const void *asker) {
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++)
        if (*variable == *source->variable && text_equal(variable, source->variable))
            return name_library(source, module_at((uintptr_t)asker), variable, value);
    return value;
}

static char *get_variable(const char *name) {
    return answer(name, getenv(name), __builtin_return_address(0));
}

static char *get_secure_variable(const char *name) {
    return answer(name, secure_getenv(name), __builtin_return_address(0));
}

static void follow_variables(const struct module *asker, const struct import *import) {
    bool is_secure = text_equal(import->name, "secure_getenv") || text_equal(import->name, "__secure_getenv");
    if ((!is_secure && !text_equal(import->name, "getenv")) ||
        name_starts_as_any(asker->record->path, "libpat. libpat-"))
        return;
    bool is_wanted = false;
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++)
        is_wanted = is_wanted || may_ask(asker, source);
    // Another tool may have taken the slot already.
    if (is_wanted && import_resolve(asker, import) == (is_secure ? secure_getenv : getenv))
        module_replace_pointers(&asker->info,
                                &(struct replacement){import->slot, is_secure ? get_secure_variable : get_variable}, 1);
}

// A file that loads no library asks for no tool.
void sources_follow(const struct module *asker, const struct import *import) {
    if (text_equal(import->name, "dlopen"))
        imports_each(asker, follow_variables);
    openacc_follow(asker, import);
    target_follow(asker, import);
    cupti_follow_clients(asker, import);
}
