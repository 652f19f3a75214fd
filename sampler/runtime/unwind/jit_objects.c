// A compiler keeps a list of object files for GDB, in a variable that need not be exported: llvmlite's is local. So it
// is sought in the modules' symbol tables, once generated code has been seen. Other threads change the list meanwhile,
// and free what they take out of it, so all of it is copied with peek.
#include <fcntl.h>
#include <string.h>

#include "base/peek.h"
#include "base/system.h"
#include "base/text.h"
#include "unwind/jit.h"
#include "unwind/modules.h"

#define DESCRIPTOR "__jit_debug_descriptor"

struct descriptor {
    uint32_t version;
    uint32_t action;
    uintptr_t relevant;
    uintptr_t first;
};

struct entry {
    uintptr_t next;
    uintptr_t previous;
    uintptr_t object;
    uint64_t size;
};

enum { MOST_DESCRIPTORS = 16, MOST_OBJECTS = 1 << 20, AT_A_TIME = 64 << 10 };

static uintptr_t descriptors[MOST_DESCRIPTORS];
static unsigned descriptor_count;

// An ELF file: open, or else in memory.
struct image {
    long file;
    uintptr_t start;
    ElfW(Ehdr) header;
};

static bool read_at(const struct image *image, uint64_t offset, void *to, size_t size) {
    return image->start ? peek(to, image->start + offset, size)
                        : SYSTEM(pread64, image->file, to, size, offset) == (long)size;
}

static bool read_header(struct image *image) {
    const unsigned char *mark = image->header.e_ident;
    return read_at(image, 0, &image->header, sizeof image->header) && text_after((const char *)mark, ELFMAG) &&
           mark[EI_CLASS] == ELFCLASS64;
}

static uint64_t section_offset(const struct image *image, unsigned index) {
    return image->header.e_shoff + index * sizeof(ElfW(Shdr));
}

static bool read_section(const struct image *image, unsigned index, ElfW(Shdr) * section) {
    return index < image->header.e_shnum && read_at(image, section_offset(image, index), section, sizeof *section);
}

// Reads as much of a string as fits.
static bool read_string(const struct image *image, unsigned table, uint64_t *at, char *text, size_t size) {
    ElfW(Shdr) strings;
    if (!read_section(image, table, &strings) || *at >= strings.sh_size)
        return false;
    size = strings.sh_size - *at < size ? strings.sh_size - *at : size - 1;
    text[size] = '\0';
    return read_at(image, *at += strings.sh_offset, text, size);
}

struct symbol {
    ElfW(Sym) entry;
    uint64_t at; // in the image
    unsigned strings;
};

static bool find_symbol(const struct image *image, bool (*is_sought)(const struct image *, const struct symbol *),
                        struct symbol *symbol) {
    static struct space buffer;
    ElfW(Sym) *some = space_grow(&buffer, AT_A_TIME, AT_A_TIME);
    ElfW(Shdr) table;
    // Symbols come late in a file.
    for (unsigned index = image->header.e_shnum; some && index-- > 0 && read_section(image, index, &table);) {
        if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)
            continue;
        symbol->at = table.sh_offset;
        symbol->strings = table.sh_link;
        for (size_t left = table.sh_size / sizeof *some, count; left > 0; left -= count) {
            count = left < AT_A_TIME / sizeof *some ? left : AT_A_TIME / sizeof *some;
            if (!read_at(image, symbol->at, some, count * sizeof *some))
                return false;
            for (size_t i = 0; i < count; i++, symbol->at += sizeof *some) {
                symbol->entry = some[i];
                if (is_sought(image, symbol))
                    return true;
            }
        }
        if (table.sh_type == SHT_SYMTAB) // it has all that .dynsym has
            break;
    }
    return false;
}

static const struct module *searched;

// C++ has thousands of constants of the same size, whose names are not worth a system call each.
static bool is_variable(uintptr_t address) {
    bool is_writable = false;
    const struct dl_phdr_info *info = &searched->info;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        bool holds = address - segment->p_vaddr < segment->p_memsz;
        if (holds && segment->p_type == PT_GNU_RELRO)
            return false;
        is_writable |= holds && segment->p_type == PT_LOAD && segment->p_flags & PF_W;
    }
    return is_writable;
}

static bool is_descriptor(const struct image *image, const struct symbol *symbol) {
    char name[sizeof DESCRIPTOR + 1];
    uint64_t at = symbol->entry.st_name;
    return symbol->entry.st_size == sizeof(struct descriptor) && ELF64_ST_TYPE(symbol->entry.st_info) == STT_OBJECT &&
           is_variable(symbol->entry.st_value) && read_string(image, symbol->strings, &at, name, sizeof name) &&
           text_after(name, DESCRIPTOR) && (!name[sizeof DESCRIPTOR - 1] || name[sizeof DESCRIPTOR - 1] == '@');
}

static void search_module(struct module *module) {
    if (module->was_searched_for_jit || !module_is_stable(module) || descriptor_count == MOST_DESCRIPTORS)
        return;
    module->was_searched_for_jit = true;
    searched = module;
    struct image image = {.file = SYSTEM(openat, AT_FDCWD, module->record->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct symbol symbol;
    if (read_header(&image) && find_symbol(&image, is_descriptor, &symbol))
        descriptors[descriptor_count++] = module->info.dlpi_addr + symbol.entry.st_value;
    SYSTEM(close, image.file);
}

// Where the address lies in the object at hand, in the terms of its symbols.
static struct {
    unsigned section;
    uintptr_t value;
} sought;

static bool find_section(const struct image *image, uintptr_t address) {
    ElfW(Shdr) section;
    for (sought.section = 1; read_section(image, sought.section, &section); sought.section++) {
        sought.value = image->header.e_type == ET_REL ? address - section.sh_addr : address;
        if (section.sh_flags & SHF_EXECINSTR && address - section.sh_addr < section.sh_size)
            return true;
    }
    return false;
}

static bool is_function(const struct image *image, const struct symbol *symbol) {
    (void)image;
    const ElfW(Sym) *entry = &symbol->entry;
    return ELF64_ST_TYPE(entry->st_info) == STT_FUNC && sought.value - entry->st_value < entry->st_size &&
           (entry->st_shndx == sought.section || entry->st_shndx == SHN_ABS);
}

// Only the loaded copy of a relocatable object's table has been relocated.
static struct jit_table find_table(const struct image *image) {
    ElfW(Shdr) section;
    for (unsigned index = 1; read_section(image, index, &section); index++) {
        char name[sizeof ".eh_frame" + 1];
        uint64_t at = section.sh_name;
        if (!read_string(image, image->header.e_shstrndx, &at, name, sizeof name) || !text_equal(name, ".eh_frame"))
            continue;
        uintptr_t kept = image->start + section.sh_offset;
        if (image->header.e_type == ET_REL && section.sh_addr)
            return (struct jit_table){section.sh_addr, section.sh_size, 0};
        return (struct jit_table){kept, section.sh_size, section.sh_addr - kept};
    }
    return (struct jit_table){0};
}

static bool find_in(uintptr_t object, uintptr_t address, struct jit_function *function, char name[LONGEST_JIT_NAME]) {
    struct image image = {.start = object};
    struct symbol symbol;
    if (!object || !read_header(&image) || !find_section(&image, address) || !find_symbol(&image, is_function, &symbol))
        return false;
    uint64_t name_at = symbol.entry.st_name;
    if (!read_string(&image, symbol.strings, &name_at, name, LONGEST_JIT_NAME))
        return false;
    *function = (struct jit_function){
        .code = {address - (sought.value - symbol.entry.st_value), symbol.entry.st_size},
        .table = find_table(&image),
        .witnesses = {{object + symbol.at, sizeof symbol.entry}, {object + name_at, text_length(name) + 1}},
        .witness_count = 2,
    };
    return true;
}

bool jit_objects_find(uintptr_t address, struct jit_function *function, char name[LONGEST_JIT_NAME]) {
    modules_each(search_module);
    for (unsigned i = 0; i < descriptor_count; i++) {
        struct descriptor descriptor;
        if (!peek(&descriptor, descriptors[i], sizeof descriptor) || descriptor.version != 1)
            continue;
        uintptr_t link = descriptors[i] + offsetof(struct descriptor, first);
        struct entry entry = {.next = descriptor.first};
        for (unsigned count = 0; count < MOST_OBJECTS; count++) {
            uintptr_t at = entry.next;
            if (!at || !peek(&entry, at, sizeof entry))
                break;
            if (find_in(entry.object, address, function, name)) {
                function->witnesses[function->witness_count++] = (struct extent){link, sizeof link};
                function->witnesses[function->witness_count++] = (struct extent){at, sizeof entry};
                return true;
            }
            link = at + offsetof(struct entry, next);
        }
    }
    return false;
}
