#include "unwind/dynamic.h"

#include "base/text.h"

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

const ElfW(Sym) * dynamic_symbol(const struct module *module, const char *name) {
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        uintptr_t filter[];
    } *table = dynamic_table(module, DT_GNU_HASH);
    if (!table || !table->bucket_count)
        return NULL;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *hashes = buckets + table->bucket_count; // the lowest bit marks the last of a bucket
    for (uint32_t index = buckets[hash % table->bucket_count]; index >= table->first_symbol && index; index++) {
        const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(module, DT_SYMTAB) + index;
        uint32_t found = hashes[index - table->first_symbol];
        if ((found | 1) == (hash | 1) && symbol->st_shndx != SHN_UNDEF &&
            text_equal(name, (const char *)dynamic_table(module, DT_STRTAB) + symbol->st_name))
            return symbol;
        if (found & 1)
            break;
    }
    return NULL;
}
