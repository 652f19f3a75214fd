// The library that programs link. It is static and needs nothing of Pat, so a program runs anywhere.
//
// It finds the runtime with dlsym. A weak reference would not do: in an executable that is not
// position-independent, some linkers settle it as absent for good.
// pat-build -u knows its functions by their names, and leaves them alone.
#define _GNU_SOURCE
#include "pat_api.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "../runtime/entry/api.h"
#ifdef __aarch64__
#include "../runtime/cpu/arm64/base/anchor.h"
#else
#include "../runtime/cpu/x86/base/anchor.h"
#endif

enum { MOST_EVENTS = 64 };

static const struct api *found;
static bool has_looked;

// Looking early keeps the loader out of the program's threads and handlers.
__attribute__((constructor, noinline)) static void pat_api_look(void) {
    int saved_errno = errno;
    const struct api *(*table)(void) = (const struct api *(*)(void))dlsym(RTLD_DEFAULT, PAT_API_SYMBOL);
    if (table)
        found = table();
    else
        dlerror();
    __atomic_store_n(&has_looked, true, __ATOMIC_RELEASE);
    errno = saved_errno;
}

static inline const struct api *pat_api_runtime(void) {
    if (__builtin_expect(!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE), false))
        pat_api_look();
    return found;
}

// These are macros for the sake of ANCHOR().
#define BEGIN(id, label, length) (!pat_api_runtime() || found->begin((int)(id), label, length, ANCHOR()))
#define END(id) (!pat_api_runtime() || found->end((int)(id), ANCHOR()))
#define PUSH(label, length) (!pat_api_runtime() || found->push(label, length, ANCHOR()))
#define POP(label, length) (!pat_api_runtime() || found->pop(label, length, ANCHOR()))

static size_t pat_api_length(const char *label) {
    return label ? strlen(label) : 0;
}

static int pat_api_record(enum api_scope scope, int state) {
    return pat_api_runtime() ? found->record(scope, state) : PAT_STATE_OFF;
}

int PAT_record(int state) {
    return pat_api_record(API_ANY_RUN, state);
}

int PAT_tracing_state(int state) {
    return pat_api_record(API_TRACING_RUN, state);
}

int PAT_sampling_state(int state) {
    return pat_api_record(API_SAMPLING_RUN, state);
}

int PAT_region_begin(int id, const char *label) {
    return BEGIN(id, label, pat_api_length(label));
}

int PAT_region_end(int id) {
    return END(id);
}

int PAT_region_push(const char *label) {
    return PUSH(label, pat_api_length(label));
}

int PAT_region_pop(const char *label) {
    return POP(label, pat_api_length(label));
}

int PAT_flush_buffer(unsigned long *nbytes) {
    unsigned long size = pat_api_runtime() ? found->flush() : 0;
    if (nbytes)
        *nbytes = size;
    return PAT_API_OK;
}

int PAT_heap_stats(void) {
    return PAT_flush_buffer(NULL);
}

int PAT_counters(int category, const char *names[], unsigned long values[], int *nevents) {
    if (!nevents)
        return PAT_API_FAIL;
    int room = (names || values) && *nevents > 0 ? *nevents : 0;
    int count = category != PAT_CTRS_CPU ? -1
                : pat_api_runtime()      ? found->counters(names, room ? values : NULL, room)
                                         : 0;
    *nevents = count < 0 ? 0 : room && room < count ? room : count;
    return count >= 0;
}

// Fortran compilers on Linux agree on this much: names in lower case with an underscore, arguments by
// reference, null for an absent one, and the lengths of strings at the end. Older ones pass those as int.

static int pat_api_fortran_counters(int category, char *names, unsigned name_length, int *nevents,
                                    unsigned long *values) {
    const char *texts[MOST_EVENTS];
    bool is_asking = *nevents <= 0;
    int result = PAT_counters(category, texts, values, nevents);
    for (int i = 0; !is_asking && i < *nevents; i++) {
        char *name = names + (size_t)i * name_length;
        memset(name, ' ', name_length);
        memcpy(name, texts[i], strnlen(texts[i], name_length));
    }
    return result;
}

#define GIVE(expression)                                                                                               \
    int result = (expression);                                                                                         \
    if (status)                                                                                                        \
        *status = result;

// The forms whose first argument may be a constant of the module, which has 4 bytes whatever the program's have.
#define FORTRAN_WITH_CONSTANTS(suffix, constant, integer)                                                              \
    void pat_record##suffix(const constant *state, integer *status) {                                                  \
        GIVE(pat_api_record(API_ANY_RUN, (int)*state))                                                                 \
    }                                                                                                                  \
    void pat_tracing_state##suffix(const constant *state, integer *status) {                                           \
        GIVE(pat_api_record(API_TRACING_RUN, (int)*state))                                                             \
    }                                                                                                                  \
    void pat_sampling_state##suffix(const constant *state, integer *status) {                                          \
        GIVE(pat_api_record(API_SAMPLING_RUN, (int)*state))                                                            \
    }                                                                                                                  \
    void pat_counters##suffix(const constant *category, char *names, integer *nevents, unsigned long *values,          \
                              integer *status, unsigned length) {                                                      \
        int count = (int)*nevents;                                                                                     \
        GIVE(pat_api_fortran_counters((int)*category, names, length, &count, values))                                  \
        *nevents = count;                                                                                              \
    }

#define FORTRAN(suffix, integer)                                                                                       \
    FORTRAN_WITH_CONSTANTS(suffix, integer, integer)                                                                   \
    void pat_region_begin##suffix(const integer *id, const char *label, integer *status, unsigned length) {            \
        GIVE(BEGIN(*id, label, length))                                                                                \
    }                                                                                                                  \
    void pat_region_end##suffix(const integer *id, integer *status) {                                                  \
        GIVE(END(*id))                                                                                                 \
    }                                                                                                                  \
    void pat_region_push##suffix(const char *label, integer *status, unsigned length) {                                \
        GIVE(PUSH(label, length))                                                                                      \
    }                                                                                                                  \
    void pat_region_pop##suffix(const char *label, integer *status, unsigned length) {                                 \
        GIVE(POP(label, length))                                                                                       \
    }                                                                                                                  \
    void pat_flush_buffer##suffix(unsigned long *nbytes, integer *status) {                                            \
        GIVE(PAT_flush_buffer(nbytes))                                                                                 \
    }                                                                                                                  \
    void pat_heap_stats##suffix(integer *status) {                                                                     \
        GIVE(PAT_heap_stats())                                                                                         \
    }

FORTRAN(_, int32_t)
FORTRAN(8_, int64_t)
FORTRAN_WITH_CONSTANTS(48_, int32_t, int64_t)
