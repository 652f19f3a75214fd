// mlockall weighs the whole address space against ulimit -l, and the runtime's part must not tip the balance.
// Nor should that part stay locked, and use up what the program may lock later.
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/interpose.h"
#include "base/system.h"

struct request {
    int flags;
    uint64_t program_size;
};

typedef void visitor(struct request *request, uintptr_t start, size_t size);

static bool is_own(uintptr_t address) {
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));
    return space_holds(address) || (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_end);
}

// Each line of the list starts with two hexadecimal addresses.
static bool each_mapping(bool of_runtime, visitor *visit, struct request *request) {
    long file = SYSTEM(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char text[256] = "";
    uintptr_t ends[2] = {0};
    unsigned field = 0;
    for (long length; (length = SYSTEM(read, file, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + length; at++) {
            if (*at == '\n') {
                if ((intptr_t)ends[0] >= 0 && is_own(ends[0]) == of_runtime) // vsyscall is the kernel's
                    visit(request, ends[0], ends[1] - ends[0]);
                ends[0] = ends[1] = field = 0;
            } else if (field < COUNT_OF(ends) && (*at == '-' || *at == ' ')) {
                field++;
            } else if (field < COUNT_OF(ends)) {
                ends[field] = ends[field] * 16 + (uintptr_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
            }
        }
    }
    SYSTEM(close, file);
    return true;
}

static void weigh(struct request *request, uintptr_t start, size_t size) {
    (void)start;
    request->program_size += size;
}

// Like mlockall, this minds no page that cannot be brought in.
static void lock(struct request *request, uintptr_t start, size_t size) {
    if (request->flags & MCL_ONFAULT)
        SYSTEM(mlock2, start, size, MLOCK_ONFAULT);
    else
        SYSTEM(mlock, start, size);
}

static void unlock(struct request *request, uintptr_t start, size_t size) {
    (void)request;
    SYSTEM(munlock, start, size);
}

EXPORT int mlockall(int flags) {
    int saved_errno = errno;
    int result = NEXT(mlockall)(flags);
    struct request request = {flags, 0};
    if (result == 0 && flags & MCL_CURRENT)
        each_mapping(true, unlock, &request);
    if (result == 0 || errno != ENOMEM || !each_mapping(false, weigh, &request) ||
        request.program_size > resource_limit(RLIMIT_MEMLOCK))
        return result;
    if (flags & MCL_FUTURE)
        SYSTEM(mlockall, flags & ~MCL_CURRENT);
    each_mapping(false, lock, &request);
    errno = saved_errno;
    return 0;
}
