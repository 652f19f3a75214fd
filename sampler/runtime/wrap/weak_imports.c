// A binary that suits several MPIs, such as mpi4py's wheel, calls MPI_Send_c if a weak reference to it
// is bound, and otherwise MPI_Send. The wrappers define every function, even those that this MPI lacks,
// so such a reference is made null again, as it would be without Pat. That must not depend on being measured.
#include "wrap/weak_imports.h"

#include "unwind/imports.h"

#pragma weak pat_mpi_lacks

static void clear_if_absent(const struct module *module, const struct import *import) {
    if (import->is_weak && pat_mpi_lacks(import->name, *import->slot))
        module_replace_pointers(&module->info, &(struct replacement){import->slot, NULL}, 1);
}

void weak_imports_clear_absent(const void *code) {
    struct module module = {0};
    if (pat_mpi_lacks && module_ask_loader(code, &module.info))
        imports_each(&module, clear_if_absent);
}
