// Before glibc 2.34, only a program that links libdl has dlsym. So this reads the loader's tables.
#include "loaded.h"

#include <dlfcn.h>

#include "base/text.h"

#pragma weak _r_debug
#pragma weak dlsym

enum { HIDDEN_VERSION = 0x8000 };

static const struct link_map *own_map(void) {
    const struct link_map *map = &_r_debug ? _r_debug.r_map : NULL;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

static const void *table(const struct link_map *map, long tag) {
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) // the loader has added the base already, if it could write there
            return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
    return NULL;
}

static void *find_function(const struct link_map *map, const char *name) {
    const struct {
        uint32_t bucket_count, first_symbol, bloom_count, bloom_shift;
        ElfW(Addr) bloom[];
    } *index = table(map, DT_GNU_HASH);
    const ElfW(Sym) *symbols = table(map, DT_SYMTAB);
    const ElfW(Half) *versions = table(map, DT_VERSYM);
    const char *names = table(map, DT_STRTAB);
    if (!index || !index->bucket_count)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const uint32_t *)(index->bloom + index->bloom_count);
    const uint32_t *chains = buckets + index->bucket_count;
    for (uint32_t i = buckets[hash % index->bucket_count]; i; i = chains[i - index->first_symbol] & 1 ? 0 : i + 1)
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            !(versions && versions[i] & HIDDEN_VERSION) && text_equal(names + symbols[i].st_name, name))
            return (void *)(map->l_addr + symbols[i].st_value);
    return NULL;
}

void *next_definition(const char *name) {
    const struct link_map *map = own_map();
    // dlsym searches on behalf of its caller, so this must not be a tail call.
    void *volatile function = map ? NULL : dlsym(RTLD_NEXT, name);
    while (!function && map && (map = map->l_next))
        function = find_function(map, name);
    return function;
}

const char *own_path(void) {
    const struct link_map *map = own_map();
    return map ? map->l_name : NULL;
}

bool program_has_preinit(void) {
    return table(_r_debug.r_map, DT_PREINIT_ARRAY);
}
