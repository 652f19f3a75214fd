#include "base/peek.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/system.h"

__attribute__((no_sanitize_address)) bool peek(void *to, uintptr_t from, size_t size) {
    static bool is_denied; // as in some containers
    if (!is_denied) {
        struct iovec local = {to, size}, remote = {(void *)from, size};
        long count = SYSTEM(process_vm_readv, SYSTEM(gettid, 0), &local, 1, &remote, 1, 0);
        if (count != -EPERM && count != -ENOSYS)
            return count == (long)size;
        is_denied = true;
    }
    if (from + size < from)
        return false;
    for (uintptr_t page = from / SMALLEST_PAGE * SMALLEST_PAGE; page < from + size; page += SMALLEST_PAGE)
        if (!is_readable(page))
            return false;
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const volatile char *)from)[i];
    return true;
}
