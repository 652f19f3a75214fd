#include "dynamic.h"

enum { DT_PAT_OLD_DYNAMIC = 0x60506174, MAX_CHANGES = 32 };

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

// These name libraries, whose strings keep their offsets.
static bool may_repeat(ElfW(Sxword) tag) {
    return tag == DT_NEEDED || tag == DT_AUXILIARY || tag == DT_FILTER;
}

static int fill_old_section(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size;
    (void)unused;
    const struct module module = {.info = *info};
    uintptr_t address = dynamic_value(&module, DT_PAT_OLD_DYNAMIC);
    if (!address)
        return 0;
    struct replacement changes[MAX_CHANGES];
    size_t count = 0;
    for (ElfW(Dyn) *old = (void *)(info->dlpi_addr + address); old->d_tag != DT_NULL && count < MAX_CHANGES; old++) {
        uintptr_t value = dynamic_value(&module, old->d_tag);
        if (value != old->d_un.d_val && !may_repeat(old->d_tag))
            changes[count++] = (struct replacement){(void **)&old->d_un, (void *)value};
    }
    module_replace_pointers(info, changes, count);
    return 0;
}

void dynamic_fill_old_sections(void) {
    dl_iterate_phdr(fill_old_section, NULL);
}
