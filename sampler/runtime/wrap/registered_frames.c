// The runtime does not define these two: a plug-in may have loaded libgcc for itself alone, and compilers look for them
// to learn whether there is one. Only imports are pointed at stand-ins.
#include "wrap/registered_frames.h"

#include "base/text.h"
#include "unwind/generated.h"

static void (*next_register)(void *), (*next_deregister)(void *);

static void register_frame(void *table) {
    next_register(table);
    if (process_is_measured)
        generated_register(table);
}

static void deregister_frame(void *table) {
    if (process_is_measured)
        generated_deregister(table);
    next_deregister(table);
}

// A second unwinder in the process is left alone.
static void follow(const struct module *caller, const struct import *import, void (**next)(void *), void *stand_in) {
    void *target = import_resolve(caller, import);
    if (!module_at((uintptr_t)target) || (*next && *next != target))
        return;
    *next = target;
    module_replace_pointers(&caller->info, &(struct replacement){import->slot, stand_in}, 1);
}

void registered_frames_follow(const struct module *caller, const struct import *import) {
    if (text_equal(import->name, "__register_frame"))
        follow(caller, import, &next_register, register_frame);
    else if (text_equal(import->name, "__deregister_frame"))
        follow(caller, import, &next_deregister, deregister_frame);
}
