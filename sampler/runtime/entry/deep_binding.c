#include "entry/deep_binding.h"

#include "base/interpose.h"
#include "base/text.h"
#include "unwind/imports.h"

static bool starts_or_ends_a_life(const char *function) {
    const char *names = "pthread_create thrd_create timer_create mq_notify clone _Fork syscall daemon _exit _Exit";
    for (char name[WORD_SIZE]; take_word(&names, name);)
        if (text_equal(name, function))
            return true;
    return false;
}

// For a plug-in that is bound as usual, this is what the loader has done or will do.
static void bind_to_runtime(const struct module *module, const struct import *import) {
    if (!text_beyond(import->name, "sig") && !starts_or_ends_a_life(import->name))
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
