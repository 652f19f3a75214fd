#include "device/openacc.h"

#include <errno.h>
#include <pthread.h>

#include "base/system.h"
#include "base/text.h"
#include "device/sources.h"

#define TOOL "libpat-oacc.so"

static const char *const names[OPENACC_ENTRIES] = {"parallel_keyed", "data_start",      "data_end", "enter_data",
                                                   "exit_data",      "enter_exit_data", "update",   "wait"};
static void *entries[OPENACC_ENTRIES];
static const struct module *libgomp; // the first that any module calls
static THREAD_LOCAL bool is_inside_construct;

void openacc_follow(const struct module *module, const struct import *import) {
    const char *name = text_after(import->name, "GOACC_");
    for (unsigned i = 0; name && i < OPENACC_ENTRIES; i++) {
        char path[PATH_MAX];
        void *entry = text_equal(name, names[i]) && source_path(TOOL, path) ? import_resolve(module, import) : NULL;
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

void *openacc_route(unsigned entry) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_inside_construct)
        return entry == 0 ? (void *)run_body : (void *)move_no_data;
    pthread_once(&once, register_tool);
    return entries[entry];
}

void pat_openacc_set_inside(bool is_inside) {
    is_inside_construct = is_inside;
}
