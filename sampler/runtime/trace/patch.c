// Changing code that other threads may be running. The page stays executable throughout, and a thread fetches the
// old instruction or the new. Either is right, so none need be stopped.
#include "trace/trace_parts.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include "trace/live_code.h"
#include "unwind/modules.h"

// The kernel adds 0 to the word, or fails. A program that has made its own code writable must find it so afterwards.
static bool is_writable(uintptr_t page) {
    uint32_t unused = 0;
    return SYSTEM(futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, page, FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >=
           0;
}

static const volatile uint8_t *code_of(const struct probe_patch *patch) {
    return (const uint8_t *)((uintptr_t)patch + (uintptr_t)(intptr_t)patch->at);
}

static bool is_applied(const struct probe_patch *patch) {
    unsigned same = 0;
    while (same < patch->size && code_of(patch)[same] == patch->bytes[same])
        same++;
    return same == patch->size;
}

bool patch_is_undone(const struct probe_patch *patch) {
    return code_is_as_built((uintptr_t)code_of(patch), patch->was) && !is_applied(patch);
}

bool patch_apply(const struct probe_patch *patch) {
    uintptr_t address = (uintptr_t)code_of(patch), page = address / MEMORY_PAGE * MEMORY_PAGE;
    if (!patch_is_undone(patch)) // a debugger may have a breakpoint there
        return is_applied(patch);
    const struct module *module = module_at(address);
    int access = module ? code_access(&module->info) : PROT_READ | PROT_EXEC;
    bool must_open = !is_writable(page);
    if (must_open && SYSTEM(mprotect, page, MEMORY_PAGE, access | PROT_WRITE) != 0)
        return false;
    code_store(address, patch->bytes, patch->size);
    if (must_open)
        SYSTEM(mprotect, page, MEMORY_PAGE, access);
    return true;
}
