// What dlmopen loads has a libc of its own, and nothing in front of that. So once it is loaded, its calls of
// pthread_create are led through the runtime, and from there to that libc.
#include "base/interpose.h"
#include "base/stubs.h"
#include "base/system.h"
#include "base/text.h"
#include "process/thread_create.h"
#include "unwind/dynamic.h"
#include "unwind/imports.h"
#include "unwind/link_maps.h"

static void *creators[STUB_COUNT];

#define STUB(i)                                                                                                        \
    static int create_##i(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument) { \
        return thread_create_with((thread_creator *)creators[i], id, attributes, routine, argument);                   \
    }
EACH_STUB(STUB)
#define NAME(i) create_##i,
static thread_creator *const stubs[] = {EACH_STUB(NAME)};

static THREAD_LOCAL thread_creator *stub_of_namespace;

static void redirect(const struct module *module, const struct import *import) {
    if (text_equal(import->name, "pthread_create"))
        module_replace_pointers(&module->info, &(struct replacement){import->slot, stub_of_namespace}, 1);
}

static __attribute__((noinline)) void *open_and_redirect(Lmid_t space, const char *file, int mode) {
    void *library = NEXT(dlmopen)(space, file, mode);
    if (!library)
        return NULL;
    void *create = dlsym(library, "pthread_create");
    int stub = create ? stub_for(creators, create) : -1;
    if (!create)
        forget_failed_look_up();
    if (stub < 0)
        return library;
    stub_of_namespace = stubs[stub];
    // A handle is the library's link map, and those that it needed follow it.
    for (const struct link_map *map = library; map; map = map->l_next) {
        struct module module = {0};
        if (link_map_describe(map, &module.info))
            imports_each(&module, redirect);
    }
    return library;
}

// The loader looks for a bare name, and reads $ORIGIN, on behalf of the caller. Where that could matter, the wrapper
// only jumps.
EXPORT void *dlmopen(Lmid_t space, const char *file, int mode) {
    const struct module *caller = module_at((uintptr_t)__builtin_return_address(0));
    bool has_usual_path = caller && caller->record->number == 1 && !dynamic_value(caller, DT_RUNPATH);
    if (process_is_measured && space != LM_ID_BASE && file && !text_beyond(file, "$") &&
        (text_beyond(file, "/") || has_usual_path))
        return open_and_redirect(space, file, mode);
    return NEXT(dlmopen)(space, file, mode);
}
