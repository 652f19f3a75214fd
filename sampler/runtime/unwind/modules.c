#include "unwind/modules.h"

#include <sys/mman.h>

#include "base/system.h"

enum { MAX_MODULES = 8192, MODULES_IN_A_CHUNK = 64 };

unsigned modules_generation;
unsigned module_count;
unsigned modules_closing;
const struct module *(*modules_discover)(uintptr_t address);

// The list grows by chunks, since a module must not move.
static struct module first_chunk[MODULES_IN_A_CHUNK];
static struct module *chunks[MAX_MODULES / MODULES_IN_A_CHUNK] = {first_chunk};

struct module *module_in(unsigned entry) {
    return &chunks[entry / MODULES_IN_A_CHUNK][entry % MODULES_IN_A_CHUNK];
}

bool modules_have_room_for(unsigned entry) {
    if (entry == MAX_MODULES)
        return false;
    struct module **chunk = &chunks[entry / MODULES_IN_A_CHUNK];
    return *chunk || (*chunk = map_memory(sizeof first_chunk));
}

void modules_each(void (*visit)(struct module *module)) {
    for (unsigned i = 0; i < __atomic_load_n(&module_count, __ATOMIC_ACQUIRE); i++)
        if (__atomic_load_n(&module_in(i)->is_loaded, __ATOMIC_ACQUIRE))
            visit(module_in(i));
}

const struct module *module_at(uintptr_t address) {
    // The newest first: it may lie where libc has unloaded one of its own plug-ins unseen.
    for (unsigned i = __atomic_load_n(&module_count, __ATOMIC_ACQUIRE); i-- > 0;) {
        const struct module *module = module_in(i);
        if (__atomic_load_n(&module->is_loaded, __ATOMIC_ACQUIRE) && address >= module->start && address < module->end)
            return module;
    }
    return NULL;
}

// Until it is found, dlpi_addr is the address to look for.
static int take_if_holder(struct dl_phdr_info *info, size_t size, void *sought) {
    (void)size;
    struct dl_phdr_info *module = sought;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && module->dlpi_addr - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            *module = *info;
            return true;
        }
    }
    return false;
}

bool module_ask_loader(const void *address, struct dl_phdr_info *info) {
    *info = (struct dl_phdr_info){.dlpi_addr = (uintptr_t)address};
    return dl_iterate_phdr(take_if_holder, info);
}

bool module_is_stable(const struct module *module) {
    return !module->can_unload || __atomic_load_n(&modules_closing, __ATOMIC_ACQUIRE) == 0;
}

static bool is_protected(const struct dl_phdr_info *module, uintptr_t page) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        // The loader rounds both ends down.
        if (segment->p_type == PT_GNU_RELRO && page + MEMORY_PAGE > start &&
            page + MEMORY_PAGE <= start + segment->p_memsz)
            return true;
    }
    return false;
}

bool module_replace_pointers(const struct dl_phdr_info *module, const struct replacement *next, size_t count) {
    for (const struct replacement *end = next + count; next < end;) {
        uintptr_t page = (uintptr_t)next->slot / MEMORY_PAGE * MEMORY_PAGE;
        if (SYSTEM(mprotect, page, MEMORY_PAGE, PROT_READ | PROT_WRITE) < 0)
            return false;
        for (; next < end && (uintptr_t)next->slot - page < MEMORY_PAGE; next++)
            __atomic_store_n(next->slot, next->pointer, __ATOMIC_RELEASE);
        if (is_protected(module, page))
            SYSTEM(mprotect, page, MEMORY_PAGE, PROT_READ);
    }
    return true;
}
