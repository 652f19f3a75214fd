#include "base/notes.h"

#include <fcntl.h>

#include "base/system.h"
#include "base/text.h"

struct note note_find(const struct dl_phdr_info *module, const char *owner, unsigned type, const void *after) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_NOTE)
            continue;
        const char *notes = (const char *)(module->dlpi_addr + segment->p_vaddr);
        size_t padding = segment->p_align == 8 ? 7 : 3;
        for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
            size_t content = (at + sizeof *note + note->n_namesz + padding) & ~padding;
            if (content + note->n_descsz > segment->p_filesz)
                break;
            if (!after && note->n_type == type && note->n_namesz > 0 && text_equal((const char *)(note + 1), owner))
                return (struct note){notes + content, note->n_descsz};
            if (after == notes + content)
                after = NULL;
            at = (content + note->n_descsz + padding) & ~padding;
        }
    }
    return (struct note){0};
}

static int take_first(struct dl_phdr_info *info, size_t size, void *program) {
    (void)size;
    *(struct dl_phdr_info *)program = *info;
    return 1;
}

struct note note_of_program(unsigned type, const void *after) {
    struct dl_phdr_info program;
    dl_iterate_phdr(take_first, &program);
    return note_find(&program, "Pat", type, after);
}

// They are copied, since the file may be built again meanwhile.
bool notes_read(const char *path, struct dl_phdr_info *file) {
    ElfW(Ehdr) header = {0};
    long descriptor = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    SYSTEM(pread64, descriptor, &header, sizeof header, 0);
    size_t size = header.e_phnum * sizeof(ElfW(Phdr));
    ElfW(Phdr) *segments = text_after((const char *)header.e_ident, ELFMAG) ? map_memory(size) : NULL;
    bool is_read = segments && SYSTEM(pread64, descriptor, segments, size, header.e_phoff) == (long)size;
    for (ElfW(Phdr) *segment = segments; is_read && segment < segments + header.e_phnum; segment++) {
        if (segment->p_type != PT_NOTE || !segment->p_filesz)
            continue;
        segment->p_vaddr = (uintptr_t)map_memory(segment->p_filesz);
        is_read = SYSTEM(pread64, descriptor, segment->p_vaddr, segment->p_filesz, segment->p_offset) ==
                  (long)segment->p_filesz;
    }
    SYSTEM(close, descriptor);
    *file = (struct dl_phdr_info){.dlpi_phdr = segments, .dlpi_phnum = is_read ? header.e_phnum : 0};
    return is_read;
}
