// The executable and libraries in the process.
#pragma once

#include <link.h>

#include "store/store.h"

struct module {
    uintptr_t start; // of its code
    uintptr_t end;
    const uint8_t *unwind_index; // .eh_frame_hdr, or NULL
    struct dl_phdr_info info;
    const struct xf_module *record;
    bool is_loaded;
    bool can_unload;
    bool has_redirected_calls;
    bool was_searched_for_python;
    bool has_mpi_wrapped;
    bool was_on_stack;
    bool was_searched_for_jit;
    uint64_t last_seen;
};

// Changes whenever a module goes, so that caches keyed by address can be dropped.
extern unsigned modules_generation;

// For process/module_scan.c, which fills the list. modules_closing counts the calls of dlclose under way.
extern unsigned module_count, modules_closing;
struct module *module_in(unsigned entry);
bool modules_have_room_for(unsigned entry);

// Adds the module with code at this address, if the loader has one that the list lacks. A signal handler may call it.
extern const struct module *(*modules_discover)(uintptr_t address);

// Visits those that are loaded.
void modules_each(void (*visit)(struct module *module));

// The module with code at this address, or NULL. A signal handler may call these three.
const struct module *module_at(uintptr_t address);
// False while the module may be on its way out, when its memory must not be read.
bool module_is_stable(const struct module *module);

static inline xf_code module_code(const struct module *module, uintptr_t address) {
    return module ? (xf_code)module->record->number << XF_MODULE_SHIFT | (address - module->info.dlpi_addr) : address;
}

// Finds the file that holds an address, even in a process that keeps no list. Not for a signal handler.
bool module_ask_loader(const void *address, struct dl_phdr_info *info);

struct replacement {
    void **slot;
    void *pointer;
};

// Replaces pointers among a module's data, even those that the loader has made read-only.
bool module_replace_pointers(const struct dl_phdr_info *module, const struct replacement *replacements, size_t count);
