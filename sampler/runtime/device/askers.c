#include "device/askers.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "device/kokkos_callbacks.h"
#include "unwind/modules.h"

// Looks in the segment that has the variable's name. The code that asks may be a traced copy, in another file.
static bool holds(const char *name, const char *text) {
    struct dl_phdr_info asker;
    if (!module_ask_loader(name, &asker))
        return false;
    for (unsigned i = 0; i < asker.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &asker.dlpi_phdr[i];
        const char *start = (const char *)(asker.dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && name >= start && name < start + segment->p_filesz)
            return memmem(start, segment->p_filesz, text, text_length(text));
    }
    return false;
}

// The address that a file gives a symbol, or 0.
static uintptr_t find_symbol(const char *file, size_t size, const char *symbol) {
    const ElfW(Ehdr) *header = (const void *)file;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    unsigned count =
        header->e_shoff <= size && header->e_shnum * sizeof *sections <= size - header->e_shoff ? header->e_shnum : 0;
    for (const ElfW(Shdr) *table = sections; table < sections + count; table++) {
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) || table->sh_link >= count ||
            table->sh_offset > size || table->sh_size > size - table->sh_offset)
            continue;
        const ElfW(Sym) *entries = (const void *)(file + table->sh_offset);
        size_t length = text_length(symbol) + 1;
        for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
            uint64_t at = sections[table->sh_link].sh_offset + entries[i].st_name;
            if (entries[i].st_shndx != SHN_UNDEF && at < size - length && memcmp(file + at, symbol, length) == 0)
                return entries[i].st_value;
        }
    }
    return 0;
}

// Finds a symbol of the asker's, exported or not, unless its file has been stripped or replaced.
static void *symbol_of(const char *name, const char *symbol) {
    struct dl_phdr_info asker;
    if (!module_ask_loader(name, &asker))
        return NULL;
    long file = SYSTEM(openat, AT_FDCWD, *asker.dlpi_name ? asker.dlpi_name : "/proc/self/exe",
                       O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    long size = SYSTEM(lseek, file, 0, SEEK_END);
    long start = size >= XF_PAGE ? SYSTEM(mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0) : -1;
    SYSTEM(close, file);
    if (start < 0)
        return NULL;
    enum { HEADERS_AND_BUILD_ID = 1024 };
    const char *header = NULL; // of the file that is loaded
    for (const ElfW(Phdr) *segment = asker.dlpi_phdr; segment < asker.dlpi_phdr + asker.dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            header = (const char *)(asker.dlpi_addr + segment->p_vaddr);
    bool is_same = header && memcmp((char *)start, header, HEADERS_AND_BUILD_ID) == 0;
    uintptr_t address = is_same ? find_symbol((char *)start, (size_t)size, symbol) : 0;
    SYSTEM(munmap, start, size);
    return address ? (void *)(asker.dlpi_addr + address) : NULL;
}

static bool has_argument(const char *start) {
    enum { LONGEST = 1 << 21 };
    char *line = map_memory(LONGEST);
    long length = line ? read_file("/proc/self/cmdline", line, LONGEST) : 0;
    bool has = length > 0 && memmem(line, (size_t)length, start, text_length(start));
    if (line)
        unmap_memory(line, LONGEST);
    return has;
}

// Kokkos takes one tool. It stops the program if two of these name different ones.
static bool has_other_tool(const char *name) {
    bool has =
        environment("KOKKOS_TOOLS_LIBS") || environment("KOKKOS_PROFILE_LIBRARY") || has_argument("-kokkos-tools-lib");
    if (has)
        kokkos_warn_of_other_tool();
    else
        kokkos_remember_callbacks(name);
    return has;
}

// It may have been built to load no tool, and to warn of the variable; or to announce each tool on standard output.
bool kokkos_suits(const char *name) {
    return holds(name, "Unable to load KokkosP") && !holds(name, "KokkosP: Library Loaded") && !has_other_tool(name);
}

// From 3.7 on, Kokkos warns of the earlier variable. Before 3.4, which brought the option, it fences around each kernel
// for any tool.
bool early_kokkos_suits(const char *name) {
    return !holds(name, "KOKKOS_TOOLS_LIBS") && holds(name, "--kokkos-tools-library") && kokkos_suits(name);
}

static THREAD_LOCAL enum { HAS_NO_TOOL, MAY_HAVE_TOOL, LOOKS_FOR_TOOL } nvtx;

// Others read the variable to learn whether a profiler of NVIDIA's is there. NVTX prefers it to a tool that is linked
// in.
bool nvtx_suits(const char *name) {
    if (nvtx == LOOKS_FOR_TOOL || !holds(name, "InitializeInjectionNvtx2"))
        return false;
    void **linked_tool = symbol_of(name, "InitializeInjectionNvtx2_fnptr");
    nvtx = linked_tool ? HAS_NO_TOOL : MAY_HAVE_TOOL;
    return !linked_tool || !*linked_tool;
}

bool pat_nvtx_start_alone(unsigned *state, void (*start)(const void *reserved)) {
    enum { FRESH, STARTED };
    if (nvtx != MAY_HAVE_TOOL || __atomic_load_n(state, __ATOMIC_RELAXED) != STARTED)
        return false;
    nvtx = LOOKS_FOR_TOOL;
    __atomic_store_n(state, FRESH, __ATOMIC_RELEASE);
    start(NULL);
    __atomic_store_n(state, STARTED, __ATOMIC_RELEASE); // other threads wait until Pat has chosen
    nvtx = HAS_NO_TOOL;
    return true;
}
