// A library gets its jumps before its constructors run, so no thread can be in the bytes that change. Nothing is
// changed until all has been checked, so a library is either traced whole or left as it was loaded.
#include "entry/attach.h"

#include <string.h>

#include "base/interpose.h"
#include "base/notes.h"
#include "base/text.h"
#include "callpath/callers.h"
#include "entry/jump.h"
#include "entry/probe_object.h"
#include "job/settings.h"
#include "process/module_scan.h"
#include "store/message.h"
#include "store/metadata.h"
#include "thread/thread.h"
#include "unwind/modules.h"

struct library {
    struct probe_object object;
    const struct module *module; // that it was last attached to
    const char *last_problem;
};

static struct library *libraries;
static unsigned library_count;

// A plain program may be lent the plan of an instrumented one.
static void read_plan(void) {
    struct dl_phdr_info program = module_in(0)->info;
    const char *lender = note_of_program(NOTE_MANIFEST, NULL).content ? NULL : setting_text(SETTING_PROBES);
    if (lender && !notes_read(lender, &program))
        warn("%s cannot be read, so its functions are sampled but not traced", lender);
    unsigned count = 0;
    for (const void *note = NULL; (note = note_find(&program, "Pat", NOTE_LIBRARY, note).content);)
        count++;
    libraries = count ? map_memory(count * sizeof *libraries) : NULL;
    for (const void *note = NULL; libraries && (note = note_find(&program, "Pat", NOTE_LIBRARY, note).content);)
        libraries[library_count++].object.planned = note;
}

static uint64_t checksum(uint64_t sum, uintptr_t start, size_t size) {
    typedef uint64_t __attribute__((aligned(1), may_alias)) word;
    for (; size >= sizeof(word); start += sizeof(word), size -= sizeof(word))
        sum = mix(sum, *(const word *)start);
    for (; size > 0; start++, size--)
        sum = mix(sum, *(const uint8_t *)start);
    return sum;
}

// Returns the size of the read-only segments, less the file's header, and adds them to the sum if there is one.
static uint64_t measure(const struct dl_phdr_info *module, uint64_t *sum) {
    uint64_t size = 0;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        size_t header = segment->p_offset < sizeof(ElfW(Ehdr)) ? sizeof(ElfW(Ehdr)) - segment->p_offset : 0;
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R || segment->p_filesz <= header)
            continue;
        size += segment->p_filesz - header;
        if (sum)
            *sum = checksum(*sum, module->dlpi_addr + segment->p_vaddr + header, segment->p_filesz - header);
    }
    return size;
}

static bool is_planned(const struct planned_library *planned, const struct module *module) {
    const struct xf_module *record = module->record;
    if (planned->build_id_size || record->build_id_size)
        return planned->build_id_size == record->build_id_size &&
               memcmp(planned->build_id, record->build_id, record->build_id_size) == 0;
    uint64_t sum = 0;
    return measure(&module->info, NULL) == planned->size && measure(&module->info, &sum) && sum == planned->checksum;
}

// A build id outlives a patch, and a debugger would put its byte back in the middle of a jump.
static bool holds_originals(const struct dl_phdr_info *module, const struct attachment *attachment) {
    uint64_t sum = 0;
    const struct attached_copy *copies = copies_of(attachment);
    for (uint32_t i = 0; i < attachment->copy_count; i++) {
        uintptr_t start = module->dlpi_addr + copies[i].original;
        if (!is_readable(start) || !is_readable(start + copies[i].original_size - 1))
            return false;
        sum = checksum(sum, start, copies[i].original_size);
    }
    return sum == attachment->checksum;
}

static const char *plant_jumps(const struct dl_phdr_info *module, const struct probe_object *object) {
    const struct attached_jump *jumps = jumps_of(object->attachment);
    bool is_writable = segments_unprotect(module, PF_X, true);
    for (uint32_t i = 0; is_writable && i < object->attachment->jump_count; i++)
        write_jump(module->dlpi_addr + jumps[i].address, object->info.dlpi_addr + jumps[i].target);
    segments_unprotect(module, PF_X, false);
    return is_writable ? NULL : "the system does not let the code of a process change";
}

static const char *attach(struct library *library, const struct module *module) {
    if (library->module && library->module != module && library->module->is_loaded)
        return "the program has loaded another copy of it, which is traced";
    bool hides = callers_hide(ANCHOR());
    const char *problem = probe_object_load(&library->object, &module->info);
    if (!problem && !holds_originals(&module->info, library->object.attachment))
        problem = "its code is not as it was for pat-build, perhaps because a debugger has set a breakpoint there";
    problem = problem ?: plant_jumps(&module->info, &library->object);
    if (problem) {
        probe_object_unload(&library->object);
    } else {
        ((struct xf_module *)module->record)->plan = library->object.planned->plan;
        metadata_update(&module->record->record);
    }
    library->module = problem ? NULL : module;
    modules_scan();
    if (hides)
        callers_show();
    return problem;
}

static void explain(struct library *library, const struct module *module, const char *problem) {
    if (!problem || problem == library->last_problem)
        return;
    library->last_problem = problem;
    static char text[XF_PAGE];
    FORMAT(text, "%s is sampled but not traced, because %s", module->record->path, problem);
    warn_from_first_rank(text);
}

static void consider(const struct module *module) {
    struct library *namesake = NULL;
    for (struct library *library = libraries; library < libraries + library_count; library++) {
        if (is_planned(library->object.planned, module)) {
            explain(library, module, attach(library, module));
            return;
        }
        if (text_equal(base_name(library->object.planned->paths), base_name(module->record->path)))
            namesake = library;
    }
    if (namesake)
        explain(namesake, module, "it is not the build that pat-build was given; run pat-build again");
}

static void consider_if_loaded_at_start(struct module *module) {
    if (!module->can_unload && module->record->number != 1)
        consider(module);
}

void attach_libraries(const void *starting) {
    static bool has_started;
    if (!has_started && settings.tracing) {
        has_started = true;
        read_plan();
        if (library_count > 0 && !threads_are_several())
            modules_each(consider_if_loaded_at_start);
        for (unsigned i = 0; i < library_count; i++)
            if (!libraries[i].last_problem && !libraries[i].module)
                probe_object_reserve(&libraries[i].object);
    }
    const struct module *module = library_count > 0 ? module_at((uintptr_t)starting) : NULL;
    if (module && module->can_unload)
        consider(module);
}

// A function that asks where its caller lies must hear of the library, and not of the object.
static const void *in_library(const void *address) {
    for (const struct library *library = libraries; library < libraries + library_count; library++) {
        const struct probe_object *object = &library->object;
        uintptr_t offset = (uintptr_t)address - object->info.dlpi_addr;
        if (!library->module || offset >= object->planned->object_size)
            continue;
        const struct attached_copy *copy = copies_of(object->attachment);
        for (const struct attached_copy *end = copy + object->attachment->copy_count; copy < end; copy++)
            if (offset - copy->address < copy->size)
                return (const void *)(object->library_bias + copy->original);
    }
    return address;
}

EXPORT int dladdr(const void *address, Dl_info *info) {
    return NEXT(dladdr)(in_library(address), info);
}

EXPORT int dladdr1(const void *address, Dl_info *info, void **more, int flags) {
    return NEXT(dladdr1)(in_library(address), info, more, flags);
}
