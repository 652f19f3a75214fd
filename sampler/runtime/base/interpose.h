// Standing in front of a library's function.
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))

struct next_definition {
    const char *name;
    void *address;
};

// The definition that the program would have reached without Pat.
#define NEXT(function) ((__typeof__(&function))NEXT_NAMED(#function))

#define NEXT_NAMED(symbol)                                                                                             \
    ({                                                                                                                 \
        __attribute__((section("pat_next"), used)) static struct next_definition next = {symbol, 0};                   \
        next.address ?: (next.address = dlsym(RTLD_NEXT, symbol));                                                     \
    })

// Before glibc 2.34 some functions are in libraries of their own, which a plug-in may have loaded for itself alone.
#define NEXT_IN(library, function)                                                                                     \
    (NEXT(function) ?: (__typeof__(&function))dlsym(dlopen(library, RTLD_LAZY), #function))

// Whether it lies in the library that asks.
static inline bool is_own_code(const void *code) {
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char __etext[] __attribute__((visibility("hidden")));
    return (const char *)code >= __ehdr_start && (const char *)code < __etext;
}

// So that the program does not find Pat's failed look-up in dlerror. One that succeeds clears it, where dlerror
// itself would first translate and format the message, at a cost that shows in a short command.
static inline void forget_failed_look_up(void) {
    (void)dlsym(RTLD_DEFAULT, "_exit");
    __asm__ volatile(""); // dlsym searches on behalf of its caller, and after a tail call that may be the loader
}

// Looks up all of this library's at once. Later, dlsym could land in a signal handler, or wipe
// an error that the program has yet to fetch with dlerror.
static inline void find_next_definitions(void) {
    extern struct next_definition __start_pat_next[] __attribute__((visibility("hidden")));
    extern struct next_definition __stop_pat_next[] __attribute__((visibility("hidden")));
    for (struct next_definition *next = __start_pat_next; next < __stop_pat_next; next++)
        next->address = dlsym(RTLD_NEXT, next->name);
    forget_failed_look_up();
}
