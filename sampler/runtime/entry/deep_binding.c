#include "entry/deep_binding.h"

#include "base/interpose.h"
#include "base/text.h"
#include "unwind/imports.h"

// For a plug-in that is bound as usual, this is what the loader has done or will do.
static void bind_to_runtime(const struct module *module, const struct import *import) {
    if (!text_beyond(import->name, "sig") && !text_equal(import->name, "pthread_create"))
        return;
    void *function = dlsym(RTLD_DEFAULT, import->name);
    if (!function)
        forget_failed_look_up();
    else if (is_own_code(function) && *import->slot != function)
        module_replace_pointers(&module->info, &(struct replacement){import->slot, function}, 1);
}

void deep_binding_undo(const void *code) {
    const struct module *module = module_at((uintptr_t)code);
    if (module && module->can_unload)
        imports_each(module, bind_to_runtime);
}
