// Only files whose code has run are looked at, and in the usual job nothing is copied. A file that has lost its name
// lives on while it is mapped. /proc leads to the program's. The way there to a library's needs privilege, and its
// symbols are in no segment, so a second mapping is split off its first page and grown over the whole file.
#include "job/kept_code.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/notes.h"
#include "base/own_stack.h"
#include "base/text.h"
#include "job/directory.h"
#include "job/monitor.h"
#include "store/arguments.h"
#include "store/backing.h"
#include "unwind/dynamic.h"

#define OWN_PROGRAM "/proc/thread-self/exe"

enum { KEEPS_OLD_MAPPING = 4 }; // MREMAP_DONTUNMAP, which takes files from Linux 5.13 on

static bool is_program(const struct module *module) {
    return module->record->number == 1 && getauxval(AT_BASE);
}

static const ElfW(Phdr) * first_segment(const struct module *module) {
    const struct dl_phdr_info *info = &module->info;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            return segment;
    return NULL;
}

// Whether the file has what is loaded at an address.
static bool file_holds(long file, const struct dl_phdr_info *info, const void *part, size_t size) {
    char bytes[sizeof(ElfW(Ehdr))];
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        uintptr_t at = (uintptr_t)part - info->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && at < segment->p_filesz)
            return SYSTEM(pread64, file, bytes, size, segment->p_offset + at) == (long)size &&
                   !memcmp(bytes, part, size);
    }
    return true;
}

// The header tells a file that was stripped, which keeps its build id.
static bool is_in_place(const struct module *module, const ElfW(Ehdr) * header) {
    const struct xf_module *record = module->record;
    struct stat status = {0}, running = {0};
    long error = SYSTEM(newfstatat, AT_FDCWD, record->path, &status, 0);
    if (error || text_after(record->path, "/proc/"))
        return error && error != -ENOENT;
    if (is_program(module))
        return SYSTEM(newfstatat, AT_FDCWD, OWN_PROGRAM, &running, 0) < 0 || running.st_ino == status.st_ino;
    if (!record->build_id_size)
        return (uint64_t)status.st_size == record->size && timespec_ns(status.st_mtim) == record->mtime_ns;
    long file = SYSTEM(openat, AT_FDCWD, record->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const void *build_id = note_find(&module->info, "GNU", NT_GNU_BUILD_ID, NULL).content;
    bool is_same = file < 0 || (file_holds(file, &module->info, header, sizeof *header) &&
                                file_holds(file, &module->info, build_id, record->build_id_size));
    SYSTEM(close, file);
    return is_same;
}

// A page that the process has written to would go with the new mapping, and the old would lose the change.
static long map_library(const struct module *module, const ElfW(Ehdr) * header, size_t *size) {
    unsigned flags = first_segment(module)->p_flags;
    if (flags & PF_W || (flags & PF_X && module->record->plan) || dynamic_value(module, DT_FLAGS) & DF_TEXTREL)
        return -EPERM;
    *size = header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr));
    for (const ElfW(Phdr) *segment = module->info.dlpi_phdr; segment < module->info.dlpi_phdr + module->info.dlpi_phnum;
         segment++)
        if (segment->p_offset + segment->p_filesz > *size)
            *size = segment->p_offset + segment->p_filesz;
    long page = SYSTEM(mremap, header, MEMORY_PAGE, MEMORY_PAGE, MREMAP_MAYMOVE | KEEPS_OLD_MAPPING, 0);
    long whole = page < 0 ? page : SYSTEM(mremap, page, MEMORY_PAGE, *size, MREMAP_MAYMOVE);
    if (page >= 0 && whole < 0)
        SYSTEM(munmap, page, MEMORY_PAGE);
    return whole;
}

static long map_program(size_t *size) {
    struct stat status = {0};
    long file = SYSTEM(openat, AT_FDCWD, OWN_PROGRAM, O_RDONLY | O_CLOEXEC);
    SYSTEM(fstat, file, &status);
    long whole = SYSTEM(mmap, 0, *size = (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file);
    SYSTEM(close, file);
    return whole;
}

static bool write_module(long file, const struct module *module, const ElfW(Ehdr) * header) {
    size_t size = 0, done = 0;
    long whole = is_program(module) ? map_program(&size) : map_library(module, header, &size);
    if (whole < 0)
        return false;
    // Going past the limit would raise SIGXFSZ.
    for (long written; done < size && size <= resource_limit(RLIMIT_FSIZE); done += (size_t)written)
        if ((written = SYSTEM(write, file, whole + (long)done, size - done)) <= 0)
            break;
    SYSTEM(munmap, whole, size);
    return done == size;
}

// One rank copies for all. A draft that could not be finished stays, empty, so that none tries again.
static void keep(const struct module *module, const ElfW(Ehdr) * header) {
    static char path[PATH_MAX], draft[PATH_MAX];
    const struct xf_module *record = module->record;
    uint64_t build;
    memcpy(&build, record->build_id, sizeof build);
    FORMAT(path, "%s/xf-files/code", experiment_directory);
    SYSTEM(mkdirat, AT_FDCWD, path, 0777);
    append(path, sizeof path, "/%lx-%lx-%lx-%lx", build, record->size, record->mtime_ns, record->plan);
    FORMAT(draft, "%s.part", path);
    long file = file_exists(path) ? -EEXIST
                                  : SYSTEM(openat, AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                           arguments_file_mode(draft));
    if (file < 0)
        return;
    bool is_whole = write_module(file, module, header);
    if (!is_whole)
        SYSTEM(ftruncate, file, 0);
    if (SYSTEM(close, file) == 0 && is_whole)
        SYSTEM(renameat, AT_FDCWD, draft, AT_FDCWD, path);
}

static void check(const struct module *module) {
    const struct xf_module *record = module->record;
    bool is_needed = module->was_on_stack || record->plan || record->number == 1;
    if (!is_needed || !__atomic_load_n(&module->is_loaded, __ATOMIC_ACQUIRE) || !module_is_stable(module) ||
        *record->path != '/' ||
        (text_after(base_name(record->path), "libpat") && !record->plan && record->number != 1) ||
        !is_readable((uintptr_t)module->info.dlpi_phdr) || !first_segment(module))
        return;
    const ElfW(Ehdr) *header = (const void *)(module->info.dlpi_addr + first_segment(module)->p_vaddr);
    if (is_readable((uintptr_t)header) && !is_in_place(module, header))
        keep(module, header);
}

// A fork may have left its parent's number here.
static long checker;

static void check_all(void *name) {
    if (!backing_is_attached() || monitor_is_on() || !store_is_own())
        return;
    long pid = SYSTEM(getpid, 0);
    while (__atomic_exchange_n(&checker, pid, __ATOMIC_ACQUIRE) == pid)
        sleep_ns(MILLISECOND);
    for (unsigned i = 0; i < __atomic_load_n(&module_count, __ATOMIC_ACQUIRE); i++)
        if (!name || module_in(i)->info.dlpi_name == name)
            check(module_in(i));
    __atomic_store_n(&checker, 0, __ATOMIC_RELEASE);
}

void kept_code_check(void) {
    on_own_stack(check_all, NULL);
}

// A handle is the library's link map.
void kept_code_before_closing(const void *library) {
    const struct link_map *map = library;
    if (is_readable((uintptr_t)map) && is_readable((uintptr_t)&map->l_name) && map->l_name)
        on_own_stack(check_all, map->l_name);
}

// The first rank stands for all, so that a large job does not weigh on its file server.
void kept_code_check_if_due(void) {
    static uint64_t due_ns = SECOND;
    const uint64_t longest_gap_ns = 60ull * SECOND;
    uint64_t age_ns = store->elapsed_ns, was_due_ns = due_ns;
    if (store->pe == 0 && age_ns >= was_due_ns &&
        __atomic_compare_exchange_n(&due_ns, &was_due_ns,
                                    age_ns + (age_ns / 2 < longest_gap_ns ? age_ns / 2 : longest_gap_ns), false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        check_all(NULL);
}
