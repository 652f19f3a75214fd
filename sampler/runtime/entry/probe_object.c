// The loader opens the object, so every unwinder and debugger knows of it. But the loader cannot be told where: it gets
// the highest gap that is large enough, which in a process with gigabytes of arrays may be out of the library's reach.
// Then the gaps above are plugged for a moment, and the object is opened again.
#include "entry/probe_object.h"

#include <string.h>
#include <sys/mman.h>

#include "base/interpose.h"
#include "base/notes.h"
#include "base/system.h"
#include "base/text.h"
#include "entry/jump.h"
#include "trace/live_code.h"
#include "trace/trace.h"

enum { MAX_PLUGS = 256 };

struct range {
    uintptr_t start;
    uintptr_t end;
};

static long take_addresses(size_t size) {
    return SYSTEM(mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

void probe_object_reserve(struct probe_object *object) {
    long address = take_addresses(object->planned->object_size);
    object->reservation = address < 0 ? NULL : (void *)address;
}

static bool reaches(struct range needed, uintptr_t start, size_t size) {
    uintptr_t low = start < needed.start ? start : needed.start;
    uintptr_t high = start + size > needed.end ? start + size : needed.end;
    return high - low <= BRANCH_REACH;
}

static struct range needed_by(const struct probe_object *object, const struct dl_phdr_info *library) {
    return (struct range){library->dlpi_addr + (uintptr_t)object->attachment->lowest,
                          library->dlpi_addr + (uintptr_t)object->attachment->highest};
}

static bool is_near(const struct probe_object *object, const struct dl_phdr_info *library) {
    return reaches(needed_by(object, library), object->info.dlpi_addr, object->planned->object_size);
}

static const char *path_of(const struct probe_object *object) {
    return object->planned->paths + text_length(object->planned->paths) + 1;
}

static const char *open_object(struct probe_object *object) {
    struct link_map *map = NULL;
    object->handle = dlopen(path_of(object), RTLD_NOW | RTLD_LOCAL);
    if (!object->handle || dlinfo(object->handle, RTLD_DI_LINKMAP, &map) != 0) {
        forget_failed_look_up();
        return "its probes, in the folder that pat-build wrote beside the program, cannot be loaded";
    }
    module_ask_loader(map->l_ld, &object->info);
    object->attachment = note_find(&object->info, "Pat", NOTE_ATTACHMENT, NULL).content;
    object->library_bias = object->info.dlpi_addr;
    if (object->attachment && trace_plan_of(&object->info) == object->planned->plan)
        return NULL;
    probe_object_unload(object);
    return "its probes, in the folder that pat-build wrote beside the program, are those of another build";
}

void probe_object_unload(struct probe_object *object) {
    void *handle = object->handle;
    *object = (struct probe_object){.planned = object->planned};
    if (handle)
        NEXT(dlclose)(handle);
}

static const char *open_near(struct probe_object *object, struct range needed) {
    static struct range plugs[MAX_PLUGS]; // the loader's lock is held, or the process has one thread
    size_t size = object->planned->object_size;
    unsigned count = 0;
    for (long gap; (gap = take_addresses(size)) >= 0;) {
        struct range plug = {(uintptr_t)gap, (uintptr_t)gap + size};
        if (reaches(needed, plug.start, size) || plug.start < needed.start || count == MAX_PLUGS) {
            SYSTEM(munmap, gap, size);
            break;
        }
        if (count > 0 && plugs[count - 1].start == plug.end)
            plugs[count - 1].start = plug.start;
        else
            plugs[count++] = plug;
    }
    const char *problem = open_object(object);
    while (count-- > 0)
        SYSTEM(munmap, plugs[count].start, plugs[count].end - plugs[count].start);
    return problem;
}

bool segments_unprotect(const struct dl_phdr_info *module, unsigned flags, bool is_writable) {
    bool is_done = true;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || (segment->p_flags & (flags | PF_W)) != flags)
            continue;
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        int access = (segment->p_flags & PF_X ? code_access(module) : PROT_READ) | (is_writable ? PROT_WRITE : 0);
        is_done &=
            SYSTEM(mprotect, start / MEMORY_PAGE * MEMORY_PAGE, start % MEMORY_PAGE + segment->p_memsz, access) == 0;
    }
    return is_done;
}

static void fix_up(struct probe_object *object, uintptr_t library_bias) {
    const struct attached_fixup *fixups = fixups_of(object->attachment);
    uint64_t shift = library_bias - object->library_bias;
    for (uint32_t i = 0; i < object->attachment->fixup_count; i++) {
        void *field = (void *)(object->info.dlpi_addr + fixups[i].address);
        if (fixups[i].kind == FIXUP_TO_LIBRARY_PAGE) {
            fix_up_page(field, shift);
            continue;
        }
        size_t width = fixups[i].kind == FIXUP_FROM_LIBRARY_64 ? 8 : 4;
        uint64_t distance = 0;
        memcpy(&distance, field, width);
        distance += fixups[i].kind == FIXUP_TO_LIBRARY_32 ? shift : -shift;
        memcpy(field, &distance, width);
    }
    object->library_bias = library_bias;
}

const char *probe_object_load(struct probe_object *object, const struct dl_phdr_info *library) {
    if (object->reservation)
        SYSTEM(munmap, object->reservation, object->planned->object_size);
    object->reservation = NULL;
    const char *problem = object->handle ? NULL : open_object(object);
    if (!problem && !is_near(object, library)) {
        struct range needed = needed_by(object, library);
        probe_object_unload(object);
        problem = open_near(object, needed);
    }
    if (problem)
        return problem;
    if (!is_near(object, library))
        return "no addresses within 2 GiB of it are free for its probes";
    bool is_writable = segments_unprotect(&object->info, PF_R, true);
    if (is_writable)
        fix_up(object, library->dlpi_addr);
    segments_unprotect(&object->info, PF_R, false);
    return is_writable ? NULL : "the system does not let the code of a process change";
}
