#include "unwind/link_maps.h"

#include "base/system.h"
#include "base/text.h"

enum { MOST_LINKS = 8192 };

struct namespace {
    struct r_debug debug;
    const struct namespace *next; // from version 2 on
};

// A program that refers to _r_debug has a stale copy of it. The loader leaves the true one's address in DT_DEBUG.
static const struct namespace *first_namespace(void) {
    for (const ElfW(Dyn) *entry = _r_debug.r_map ? _r_debug.r_map->l_ld : NULL; entry && entry->d_tag != DT_NULL;
         entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return (const void *)entry->d_un.d_ptr;
    const void *volatile own = &_r_debug;
    return own;
}

// libc frees the links of its own plug-ins without a word.
static bool is_whole(const struct link_map *map) {
    return is_readable((uintptr_t)map) && is_readable((uintptr_t)&map->l_next);
}

const struct link_map *link_map_near(uintptr_t address) {
    const struct link_map *nearest = NULL;
    unsigned links = 0;
    const struct namespace *first = first_namespace();
    for (const struct namespace *space = first; space; space = first->debug.r_version >= 2 ? space->next : NULL) {
        if (space->debug.r_state != RT_CONSISTENT)
            return NULL;
        for (const struct link_map *map = space->debug.r_map; map && links++ < MOST_LINKS; map = map->l_next) {
            if (!is_whole(map))
                return NULL;
            if (map->l_addr <= address && (!nearest || map->l_addr > nearest->l_addr))
                nearest = map;
        }
    }
    return nearest;
}

bool link_map_describe(const struct link_map *map, struct dl_phdr_info *info) {
    const ElfW(Ehdr) *header = (const void *)map->l_addr;
    if (map->l_addr % SMALLEST_PAGE || !is_readable(map->l_addr) || !text_after((const char *)header, ELFMAG) ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > SMALLEST_PAGE || !is_readable((uintptr_t)map->l_name))
        return false;
    *info = (struct dl_phdr_info){.dlpi_addr = map->l_addr,
                                  .dlpi_name = map->l_name,
                                  .dlpi_phdr = (const void *)(map->l_addr + header->e_phoff),
                                  .dlpi_phnum = header->e_phnum};
    return true;
}
