#include "device/openacc.h"

#include <errno.h>
#include <pthread.h>

#include "base/system.h"
#include "base/text.h"
#include "device/sources.h"

#define TOOL "libpat-oacc.so"

enum { PARALLEL, WAIT_DIRECTIVE = 7, WAIT, WAIT_ALL, FORTRAN_WAIT, FORTRAN_WAIT_ALL };
static const char *const names[OPENACC_ENTRIES] = {"GOACC_parallel_keyed", "GOACC_data_start", "GOACC_data_end",
                                                   "GOACC_enter_data",     "GOACC_exit_data",  "GOACC_enter_exit_data",
                                                   "GOACC_update",         "GOACC_wait",       "acc_wait",
                                                   "acc_wait_all",         "acc_wait_h_",      "acc_wait_all_h_"};
static void *entries[OPENACC_ENTRIES];
static const struct module *libgomp; // the first that any module calls
static __typeof__(&pat_oacc_wait) tell_of_wait;
static THREAD_LOCAL bool is_inside_construct;

void openacc_follow(const struct module *module, const struct import *import) {
    bool may_be = text_after(import->name, "GOACC_") || text_after(import->name, "acc_");
    for (unsigned i = 0; may_be && i < OPENACC_ENTRIES; i++) {
        char path[PATH_MAX];
        void *entry =
            text_equal(import->name, names[i]) && source_path(TOOL, path) ? import_resolve(module, import) : NULL;
        const struct module *owner = entry ? module_at((uintptr_t)entry) : NULL;
        if (!owner || (libgomp && owner != libgomp) || !text_after(base_name(owner->record->path), "libgomp"))
            continue;
        libgomp = owner;
        entries[i] = entry;
        struct replacement stub = {import->slot, (void *)(openacc_stubs + i * OPENACC_STUB_SIZE)};
        module_replace_pointers(&module->info, &stub, 1);
    }
}

static void register_tool(void) {
    int saved_errno = errno;
    void *runtime = dlopen(libgomp->info.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    void *subscribe = runtime ? dlsym(runtime, "acc_prof_register") : NULL;
    void (*start)(void *, void *, void *) = subscribe ? source_load(TOOL, "acc_register_library") : NULL;
    if (start)
        start(subscribe, NULL, NULL);
    tell_of_wait = start ? source_load(TOOL, "pat_oacc_wait") : NULL;
    forget_failed_look_up();
    errno = saved_errno;
}

static void run_body(int flags, void (*body)(void *), size_t count, void **addresses) {
    (void)flags;
    (void)count;
    body(addresses);
}

static void move_no_data(void) {
}

enum { SYNCHRONOUS = -2 };

#define TELLING(queue, entry, parameters, ...)                                                                         \
    do {                                                                                                               \
        tell_of_wait(true, queue, ANCHOR());                                                                           \
        ((void(*) parameters)entries[entry])(__VA_ARGS__);                                                             \
        tell_of_wait(false, queue, ANCHOR());                                                                          \
        __asm__ volatile(""); /* a tail call would give up the frame that the stack is walked from */                  \
    } while (0)

// It waits for one queue after another, as libgomp does. With async, it is a queue that waits and not the host.
static void wait_directive(int async, int count, ...) {
    void (*wait)(int, int, ...) = entries[WAIT_DIRECTIVE];
    va_list queues;
    va_start(queues, count);
    for (int i = 0; i < (count ?: 1); i++) {
        int queue = count ? va_arg(queues, int) : SYNCHRONOUS;
        if (async == SYNCHRONOUS)
            TELLING(queue, WAIT_DIRECTIVE, (int, int, ...), async, count > 0, queue);
        else
            wait(async, count > 0, queue);
    }
    va_end(queues);
}

static void wait_for(int queue) {
    TELLING(queue, WAIT, (int), queue);
}

static void wait_for_all(void) {
    TELLING(SYNCHRONOUS, WAIT_ALL, (void));
}

static void fortran_wait_for(int *queue) {
    TELLING(*queue, FORTRAN_WAIT, (int *), queue);
}

static void fortran_wait_for_all(void) {
    TELLING(SYNCHRONOUS, FORTRAN_WAIT_ALL, (void));
}

void *openacc_route(unsigned entry) {
    static void *const wrappers[OPENACC_ENTRIES] = {
        [WAIT_DIRECTIVE] = wait_directive, wait_for, wait_for_all, fortran_wait_for, fortran_wait_for_all};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_inside_construct)
        return entry == PARALLEL ? (void *)run_body : (void *)move_no_data;
    pthread_once(&once, register_tool);
    return tell_of_wait && wrappers[entry] ? wrappers[entry] : entries[entry];
}

void pat_openacc_set_inside(bool is_inside) {
    is_inside_construct = is_inside;
}
