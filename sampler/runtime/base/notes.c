#include "base/notes.h"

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
