// A tool of NVTX's, which makes regions of its ranges. The types and numbers are those of NVTX 3, and of 2.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "device/askers.h"
#include "trace/region.h"

enum { CALLBACKS = 1, VERSION = 3 };
enum { CORE = 1, DOMAINS = 5, LAST_MODULE };
enum { INITIALIZE = 15 }; // among the DOMAINS
enum { NARROW = 1, WIDE, REGISTERED };
enum { NO_LEVEL = -2 }; // what a push and a pop return to a program that has no tool
enum { LONGEST = 256, MAX_STRINGS = 8192 };

struct attributes {
    uint16_t version, size;
    uint32_t appearance[5];
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

#define KEEP_FRAME() __asm__ volatile("") // the stack is walked from it, so no tail call may give it up

static const char *narrow(const wchar_t *wide, char text[LONGEST]) {
    char *end = text;
    for (; wide && *wide && end < text + LONGEST - 5; wide++) {
        uint32_t code = (uint32_t)*wide & 0x1fffff;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *end++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
        while (more--)
            *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *end = '\0';
    return text;
}

// The handle of a domain or a string is its text. A program may ask for one at each call, so each is kept once.
static const char *keep(const char *text) {
    static char *strings[2 * MAX_STRINGS];
    static unsigned count;
    uint64_t hash = 1;
    for (size_t i = 0; text && text[i] && i < LONGEST; i++)
        hash = mix(hash, (unsigned char)text[i]);
    for (; text; hash++) {
        char **slot = &strings[hash % COUNT_OF(strings)], *known = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
        char *copy = known || count >= MAX_STRINGS ? NULL : strndup(text, LONGEST);
        if (copy && __atomic_compare_exchange_n(slot, &known, copy, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
            return copy;
        }
        free(copy);
        if (!known || strncmp(known, text, LONGEST) == 0)
            return known ?: "(other names)";
    }
    return NULL;
}

static const char *keep_wide(const wchar_t *text) {
    return keep(narrow(text, (char[LONGEST]){0}));
}

static const char *register_string(const char *domain, const char *text) {
    (void)domain;
    return keep(text);
}

static const char *register_wide_string(const char *domain, const wchar_t *text) {
    (void)domain;
    return keep_wide(text);
}

static const char *label_of(const char *domain, int type, const void *message, char room[2 * LONGEST]) {
    char own[LONGEST];
    const char *text = type == WIDE                           ? narrow(message, domain ? own : room)
                       : type == NARROW || type == REGISTERED ? message
                                                              : NULL;
    text = text && *text ? text : "(unnamed range)";
    if (!domain)
        return text;
    snprintf(room, 2 * LONGEST, "%.200s:%.255s", domain, text);
    return room;
}

static void push(const char *domain, int type, const void *message, void *cfa) {
    char room[2 * LONGEST];
    pat_range_begin(domain, label_of(domain, type, message, room), cfa);
}

static uint64_t start(const char *domain, int type, const void *message, void *cfa) {
    char room[2 * LONGEST];
    return pat_range_start(label_of(domain, type, message, room), cfa);
}

// Each way to name a range has a function that pushes one, and a function that starts one.
#define BEGIN(name, parameters, ...)                                                                                   \
    static int push_##name parameters {                                                                                \
        push(__VA_ARGS__, ANCHOR());                                                                                   \
        return NO_LEVEL;                                                                                               \
    }                                                                                                                  \
    static uint64_t start_##name parameters {                                                                          \
        uint64_t id = start(__VA_ARGS__, ANCHOR());                                                                    \
        KEEP_FRAME();                                                                                                  \
        return id;                                                                                                     \
    }

#define MESSAGE(event) event ? event->message_type : 0, event ? event->message : NULL
BEGIN(text, (const char *text), NULL, NARROW, text)
BEGIN(wide_text, (const wchar_t *text), NULL, WIDE, text)
BEGIN(event, (const struct attributes *event), NULL, MESSAGE(event))
BEGIN(in_domain, (const char *domain, const struct attributes *event), domain, MESSAGE(event))

static int pop(void) {
    pat_range_end(NULL, ANCHOR());
    return NO_LEVEL;
}

static int pop_in_domain(const char *domain) {
    pat_range_end(domain, ANCHOR());
    return NO_LEVEL;
}

static void end_range(uint64_t id) {
    pat_range_stop(id, ANCHOR());
    KEEP_FRAME();
}

static void end_in_domain(const char *domain, uint64_t id) {
    (void)domain;
    pat_range_stop(id, ANCHOR());
    KEEP_FRAME();
}

static void *const core[] = {[4] = start_event, start_text, start_wide_text, end_range,
                             push_event,        push_text,  push_wide_text,  pop};
static void *const domains[] = {[2] = start_in_domain,  end_in_domain,        push_in_domain, pop_in_domain,
                                [10] = register_string, register_wide_string, keep,           keep_wide};

struct callbacks {
    size_t size;
    int (*table_of)(int module, void ****table, unsigned *size);
};

static void fill(const struct callbacks *callbacks, int module, void *const *functions, unsigned count) {
    void ***table;
    unsigned size;
    if (!callbacks->table_of(module, &table, &size))
        return;
    for (unsigned i = 0; i < count && i < size; i++)
        if (functions[i] && table[i])
            *table[i] = functions[i];
}

// How the variables of NVTX 3 begin, in each file that has it.
struct globals {
    unsigned state;
    struct callbacks callbacks;
    struct version {
        size_t size;
        uint32_t number;
    } version;
};

static bool is_filled(const struct callbacks *callbacks, int module) {
    void ***table;
    unsigned size;
    if (callbacks->table_of(module, &table, &size))
        for (unsigned i = 0; i < size; i++)
            if (table[i] && *table[i])
                return true;
    return false;
}

// A start that finds no tool leaves every table empty.
static bool starts_linked_tool(const struct callbacks *callbacks, const struct version *version) {
    struct globals *globals = (void *)((char *)callbacks - offsetof(struct globals, callbacks));
    void ***table;
    unsigned size;
    if (version != &globals->version || version->number != 3 || !callbacks->table_of(DOMAINS, &table, &size) ||
        !pat_nvtx_start_alone(&globals->state, *table[INITIALIZE]))
        return false;
    for (int module = CORE; module <= LAST_MODULE; module++)
        if (is_filled(callbacks, module))
            return true;
    return false;
}

// Each file that was built with NVTX calls this once. It would otherwise have looked for a tool that was preloaded.
EXPORT int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id)) {
    __typeof__(&InitializeInjectionNvtx2) other = dlsym(RTLD_DEFAULT, "InitializeInjectionNvtx2Preinject");
    if (other)
        return other(export_table);
    forget_failed_look_up();
    const struct callbacks *callbacks = export_table(CALLBACKS);
    if (!callbacks)
        return false;
    if (starts_linked_tool(callbacks, export_table(VERSION)))
        return true;
    fill(callbacks, CORE, core, COUNT_OF(core));
    fill(callbacks, DOMAINS, domains, COUNT_OF(domains));
    return true;
}
