// Which programs can load the runtime and its wrappers, which pat-run leaves in LD_PRELOAD.
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/interpose.h"
#include "base/preload.h"
#include "base/system.h"
#include "base/text.h"
#include "callpath/wait.h"
#include "process/children.h"
#include "unwind/modules.h"

#define RELEASE "release version 2."

static struct stat own_loader;

// The process may enter a container later, where the same path names another.
__attribute__((constructor)) static void note_loader(void) {
    Dl_info loader;
    if (strstr(environment("LD_PRELOAD") ?: "", "libpat.so") && NEXT(dladdr)((void *)getauxval(AT_BASE), &loader))
        SYSTEM(newfstatat, AT_FDCWD, loader.dli_fname, &own_loader, 0);
}

bool children_entry_is_own(const char *entry) {
    const char *name = base_name(entry);
    return text_equal(name, "libpat.so") || (text_after(name, "libpat-") && !text_equal(name, MONITOR_LIBRARY));
}

int children_run_shell(const char *command) {
    int (*next)(const char *) = NEXT_NAMED("system");
    return WAITING_IN("system", XF_CAUSE_CHILD, 0, next(command));
}

const char *children_own_path(void) {
    const struct module *runtime = module_at((uintptr_t)note_loader);
    return runtime ? runtime->record->path : NULL;
}

// The N of glibc 2.N, or 0 for another C library. The loader's file was ld-2.N.so until 2.33, which began to hold its
// version.
static uint64_t glibc_release(long file, size_t size) {
    char path[256] = "";
    char link[32];
    FORMAT(link, "/proc/self/fd/%lu", (unsigned long)file);
    SYSTEM(readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    const char *digits = text_after(base_name(path), "ld-2.");
    if (digits)
        return take_number(&digits);
    const char *content = (const char *)SYSTEM(mmap, 0, size, PROT_READ, MAP_PRIVATE, file);
    if ((long)content < 0)
        return 0;
    digits = text_after(memmem(content, size, RELEASE, text_length(RELEASE)) ?: "", RELEASE);
    uint64_t release = digits ? take_number(&digits) : 0;
    SYSTEM(munmap, content, size);
    return release;
}

bool children_loader_takes(const char *loader, const char *entry) {
    (void)entry;
    struct stat status = {0};
    if (!loader || SYSTEM(newfstatat, AT_FDCWD, loader, &status, 0) < 0 || !S_ISREG(status.st_mode))
        return false;
    if (status.st_dev == own_loader.st_dev && status.st_ino == own_loader.st_ino)
        return true;
    long file = SYSTEM(openat, AT_FDCWD, loader, O_RDONLY | O_CLOEXEC);
    bool takes = file < 0 || glibc_release(file, (size_t)status.st_size) >= __GLIBC_MINOR__;
    SYSTEM(close, file);
    return takes;
}
