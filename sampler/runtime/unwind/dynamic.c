#include "unwind/dynamic.h"

uintptr_t dynamic_value(const struct module *module, ElfW(Sxword) tag) {
    const struct dl_phdr_info *info = &module->info;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        if (segment->p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = (const void *)(info->dlpi_addr + segment->p_vaddr); entry->d_tag != DT_NULL;
             entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

// The loader has added the bias to some of these addresses, and not to others.
const void *dynamic_table(const struct module *module, ElfW(Sxword) tag) {
    uintptr_t address = dynamic_value(module, tag);
    return (const void *)(address && address < module->info.dlpi_addr ? module->info.dlpi_addr + address : address);
}
