// A signal handler cannot ask the loader what is loaded, because that takes a lock. So the list
// is renewed at safe points: as a library initialises (see entry.c), around dlclose, and at exit.
// dlopen is not wrapped: the loader searches the RUNPATH of whoever calls it. A library that has no start files, or
// lies in another namespace, comes unannounced, and is added when a stack first leads into it.
#include "process/module_scan.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/interpose.h"
#include "base/notes.h"
#include "base/system.h"
#include "base/text.h"
#include "job/kept_code.h"
#include "store/metadata.h"
#include "trace/trace.h"
#include "unwind/link_maps.h"
#include "unwind/modules.h"

struct lock modules_lock;
static uint64_t loads_and_unloads;
static uint64_t unloads;

static struct module locate(const struct dl_phdr_info *info) {
    struct module module = {.start = UINTPTR_MAX, .info = *info, .last_seen = loads_and_unloads};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            module.unwind_index = (const uint8_t *)start;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (start < module.start)
            module.start = start;
        if (start + segment->p_memsz > module.end)
            module.end = start + segment->p_memsz;
    }
    return module;
}

static void find_path(const char *name, char path[PATH_MAX]) {
    // Where the loader was run by hand, it is what the kernel takes for the program.
    if (!*name && !getauxval(AT_BASE))
        name = (const char *)getauxval(AT_EXECFN);
    if (!*name) {
        SYSTEM(readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1);
        return;
    }
    bool is_relative = name[0] != '/' && file_exists(name);
    size_t length = is_relative && SYSTEM(getcwd, path, PATH_MAX) > 0 ? text_length(path) : 0;
    format(path + length, PATH_MAX - length, "%s%s", length ? "/" : "", name);
}

// Fills in what tells this file from a later build of it.
static void identify(const struct dl_phdr_info *info, struct xf_module *record) {
    find_path(info->dlpi_name, record->path);
    struct note build_id = note_find(info, "GNU", NT_GNU_BUILD_ID, NULL);
    struct stat status = {0};
    if (build_id.content && build_id.size <= sizeof record->build_id) {
        record->build_id_size = (uint8_t)build_id.size;
        memcpy(record->build_id, build_id.content, build_id.size);
    } else if (SYSTEM(newfstatat, AT_FDCWD, record->path, &status, 0) == 0) {
        record->size = (uint64_t)status.st_size;
        record->mtime_ns = timespec_ns(status.st_mtim);
    }
}

// A library that is opened and closed many times keeps one entry.
static unsigned entry_for(const struct xf_module *record) {
    for (unsigned i = 0; i < module_count; i++) {
        const struct xf_module *earlier = module_in(i)->record;
        if (!module_in(i)->is_loaded && text_equal(earlier->path, record->path) &&
            earlier->mtime_ns == record->mtime_ns &&
            memcmp(earlier->build_id, record->build_id, sizeof record->build_id) == 0)
            return i;
    }
    return module_count;
}

static void add(const struct dl_phdr_info *info, bool can_unload) {
    static uint64_t scratch[(sizeof(struct xf_module) + PATH_MAX) / 8];
    struct xf_module *record = memset(scratch, 0, sizeof scratch);
    identify(info, record);
    record->plan = trace_plan_of(info);
    unsigned entry = entry_for(record);
    if (!modules_have_room_for(entry))
        return;
    struct module module = locate(info);
    module.can_unload = can_unload;
    record->number = entry + 1;
    record->bias = info->dlpi_addr;
    record->start = module.start;
    record->end = module.end;
    const struct xf_module *kept =
        entry < module_count ? module_in(entry)->record
                             : metadata_add(XF_MODULE, &record->record, sizeof *record + text_length(record->path) + 1);
    if (!kept)
        return;
    trace_bind(info, kept->number);
    module.record = kept;
    module.was_on_stack = entry < module_count && module_in(entry)->was_on_stack;
    *module_in(entry) = module;
    __atomic_store_n(&module_in(entry)->is_loaded, true, __ATOMIC_RELEASE);
    if (entry == module_count)
        __atomic_store_n(&module_count, entry + 1, __ATOMIC_RELEASE);
}

struct scan {
    bool is_first;
    bool follows_unload;
    unsigned cursor; // the loader's order seldom changes, so the next match is usually here
};

static bool is_same(const struct module *module, const struct dl_phdr_info *info, const struct scan *scan) {
    if (!module->is_loaded || module->info.dlpi_phdr != info->dlpi_phdr || module->info.dlpi_name != info->dlpi_name)
        return false;
    if (!module->can_unload || !scan->follows_unload)
        return true;
    // Another file may have come to the same address since the last look.
    struct module now = locate(info);
    return now.end == module->end && now.unwind_index == module->unwind_index &&
           text_equal(base_name(info->dlpi_name), base_name(module->record->path));
}

static int visit(struct dl_phdr_info *info, size_t size, void *state) {
    (void)size;
    struct scan *scan = state;
    for (unsigned tried = 0; tried < module_count; tried++) {
        struct module *module = module_in(scan->cursor++ % module_count);
        if (is_same(module, info, scan)) {
            module->last_seen = loads_and_unloads;
            return 0;
        }
    }
    add(info, !scan->is_first);
    return 0;
}

// One with probes must wait for its relocations, and has start files.
static const struct module *discover(uintptr_t address) {
    lock_take(&modules_lock);
    const struct link_map *map = modules_closing || module_at(address) ? NULL : link_map_near(address);
    struct dl_phdr_info info;
    if (map && link_map_describe(map, &info)) {
        struct module module = locate(&info);
        if (address >= module.start && address < module.end && !trace_plan_of(&info))
            add(&info, true);
    }
    lock_release(&modules_lock);
    return module_at(address);
}

static void drop_if_unseen(struct module *module) {
    if (module->last_seen != loads_and_unloads) {
        __atomic_store_n(&module->is_loaded, false, __ATOMIC_RELEASE);
        __atomic_fetch_add(&modules_generation, 1, __ATOMIC_RELEASE);
    }
}

// Runs as a callback for the sake of the loader's lock, which is recursive.
static int scan_if_changed(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size;
    (void)unused;
    if (info->dlpi_adds + info->dlpi_subs == loads_and_unloads)
        return 1;
    lock_take(&modules_lock);
    loads_and_unloads = info->dlpi_adds + info->dlpi_subs;
    dl_iterate_phdr(visit, &(struct scan){.is_first = module_count == 0, .follows_unload = info->dlpi_subs != unloads});
    unloads = info->dlpi_subs;
    modules_each(drop_if_unseen);
    modules_discover = discover;
    lock_release(&modules_lock);
    return 1;
}

void modules_scan(void) {
    dl_iterate_phdr(scan_if_changed, NULL);
}

static void bind_again(struct module *module) {
    if (module->record->plan && module_is_stable(module))
        trace_bind(&module->info, module->record->number);
}

void modules_after_fork(void) {
    modules_each(bind_again);
}

EXPORT int dlclose(void *library) {
    if (!process_is_measured) {
        int result = NEXT(dlclose)(library);
        __atomic_fetch_add(&modules_generation, 1, __ATOMIC_RELEASE);
        return result;
    }
    modules_scan();
    kept_code_before_closing(library);
    lock_take(&modules_lock); // another thread may be reading the loader's list
    __atomic_fetch_add(&modules_closing, 1, __ATOMIC_SEQ_CST);
    lock_release(&modules_lock);
    int result = NEXT(dlclose)(library);
    modules_scan();
    __atomic_fetch_sub(&modules_closing, 1, __ATOMIC_SEQ_CST);
    return result;
}
