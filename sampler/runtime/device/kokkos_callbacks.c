#include "device/kokkos_callbacks.h"

#include <sys/auxv.h>

#include "base/system.h"
#include "store/message.h"
#include "unwind/modules.h"

// Kokkos pads its set of them to this many, so that it never changes.
enum { CALLBACKS = 275 };

static struct dl_phdr_info kokkos;

static struct pointer {
    void **place;
    void *value;
} * pointers;
static size_t pointer_count;

// Visits the words of the zeroed data that have been set. A program's arrays lie there too, mostly untouched as yet.
__attribute__((no_sanitize_address)) static void **find_word(bool (*is_sought)(void **place, const void *wanted),
                                                             const void *wanted) {
    enum { PAGES_AT_ONCE = 1024 };
    const uintptr_t page = getauxval(AT_PAGESZ);
    for (const ElfW(Phdr) *segment = kokkos.dlpi_phdr; segment < kokkos.dlpi_phdr + kokkos.dlpi_phnum; segment++) {
        uintptr_t start = kokkos.dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type != PT_LOAD || segment->p_memsz == segment->p_filesz)
            continue;
        unsigned char is_resident[PAGES_AT_ONCE];
        for (uintptr_t at = (start + segment->p_filesz) / page * page, i = 0; at < end; at += page, i++) {
            size_t size = end - at < PAGES_AT_ONCE * page ? end - at : PAGES_AT_ONCE * page;
            if (i % PAGES_AT_ONCE == 0 && SYSTEM(mincore, at, size, is_resident) < 0)
                break;
            for (void **word = (void **)at; is_resident[i % PAGES_AT_ONCE] & 1 && word < (void **)(at + page); word++)
                if (*word && is_sought(word, wanted))
                    return word;
        }
    }
    return NULL;
}

__attribute__((no_sanitize_address)) static bool remember(void **place, const void *unused) {
    enum { MOST = 1 << 20 };
    static struct space space;
    (void)unused;
    bool may_be_address = (uintptr_t)*place >> 56 == 0; // few floating-point numbers are
    if (may_be_address && pointer_count < MOST && module_at((uintptr_t)*place) &&
        space_grow(&space, (pointer_count + 1) * sizeof *pointers, MOST * sizeof *pointers)) {
        pointers = (struct pointer *)space.start;
        pointers[pointer_count++] = (struct pointer){place, *place};
    }
    return false;
}

void kokkos_remember_callbacks(const void *address) {
    pointer_count = 0;
    if (module_ask_loader(address, &kokkos))
        find_word(remember, NULL);
}

__attribute__((no_sanitize_address)) static bool holds(void **place, const void *value) {
    return *place == value;
}

void *pat_kokkos_restore_callbacks(const void *own) {
    void **set = pointer_count ? find_word(holds, own) : NULL;
    const struct pointer *pointer = pointers, *end = pointers + pointer_count;
    while (set && pointer < end && pointer->place < set)
        pointer++;
    if (!set || pointer == end || pointer->place >= set + CALLBACKS)
        return NULL;
    for (void **place = set; place < set + CALLBACKS; place++)
        *place = pointer < end && pointer->place == place ? pointer++->value : NULL;
    kokkos_warn_of_other_tool();
    return *set;
}

void kokkos_warn_of_other_tool(void) {
    warn_from_first_rank("Kokkos has another tool, so Pat measures neither its kernels nor its regions");
}
