// The runtime does not define mmap: allocators call it before all else, and MPI libraries look it up in order to patch
// it. Only the imports of the program's own modules are pointed at a stand-in.
#include "wrap/io_mapped.h"

#include <sys/mman.h>

#include "base/text.h"
#include "wrap/files.h"

static void *map(void *wanted, size_t size, int protection, int flags, int descriptor, off_t offset) {
    if (descriptor < 0 || flags & MAP_ANONYMOUS)
        return mmap(wanted, size, protection, flags, descriptor, offset);
    static struct wrapped wrapped = {"mmap", "IO", 0, 0};
    xf_id file = file_of_descriptor(descriptor);
    if (!file && process_is_measured && file_is_ring(descriptor))
        __atomic_fetch_or(&store->flags, XF_USES_RING, __ATOMIC_RELAXED);
    struct file_call file_call = file ? FILE_CALL_BEGIN(&wrapped) : (struct file_call){0};
    void *address = mmap(wanted, size, protection, flags, descriptor, offset);
    file_call_end(file_call, file, XF_FILE_BYTES_MAPPED, address == MAP_FAILED ? 0 : (int64_t)size);
    return address;
}

void mapped_files_follow(const struct module *caller, const struct import *import) {
    if (!text_equal(import->name, "mmap") && !text_equal(import->name, "mmap64"))
        return;
    // Another tool may have taken the slot already.
    if (import_resolve(caller, import) == (void *)mmap)
        module_replace_pointers(&caller->info, &(struct replacement){import->slot, map}, 1);
}
