// A binary that suits several MPIs, such as mpi4py's wheel, calls MPI_Send_c if a weak reference to it
// is bound, and otherwise MPI_Send. The wrappers define every function, even those that this MPI lacks,
// so such a reference is made null again, as it would be without Pat. That must not depend on being measured.
#include "wrap/weak_imports.h"

#include "unwind/imports.h"

#pragma weak pat_mpi_lacks

static int find_by_start(struct dl_phdr_info *info, size_t size, void *sought) {
    (void)size;
    struct module *module = sought;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && module->start - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            module->info = *info;
            return true;
        }
    }
    return false;
}

static void clear_if_absent(const struct module *module, const struct import *import) {
    if (import->is_weak && pat_mpi_lacks(import->name, *import->slot))
        module_replace_pointers(&module->info, &(struct replacement){import->slot, NULL}, 1);
}

void weak_imports_clear_absent(const void *code) {
    struct module module = {.start = (uintptr_t)code};
    if (pat_mpi_lacks && dl_iterate_phdr(find_by_start, &module))
        imports_each(&module, clear_if_absent);
}
