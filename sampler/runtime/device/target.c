#include "device/target.h"

#include "base/system.h"
#include "base/text.h"
#include "device/sources.h"
#include "store/message.h"

enum { ON_DEVICE_INITIALIZE = 12, ON_TARGET = 33, ON_DATA_OPERATION, ON_SUBMIT };
enum { SCOPE_BEGIN = 1, SCOPE_END, SET_SOMETIMES = 3 };

static const struct target_events *events;

// OMPT names no kernel, and clang gives the call that launches one the line of whatever came before. The call's first
// argument has the directive's own.
struct location {
    int32_t flags[4];
    const char *directive;
};

static THREAD_LOCAL const char *directive;
static int (*launch)(const struct location *, int64_t device, int teams, int threads, void *kernel, void *arguments);

static int note_launch(const struct location *location, int64_t device, int teams, int threads, void *kernel,
                       void *arguments) {
    directive = location ? location->directive : NULL;
    int result = launch(location, device, teams, threads, kernel, arguments);
    directive = NULL;
    return result;
}

void target_follow(const struct module *module, const struct import *import) {
    void *entry = text_equal(import->name, "__tgt_target_kernel") ? import_resolve(module, import) : NULL;
    if (entry && entry != note_launch && (!launch || entry == launch)) {
        launch = entry;
        module_replace_pointers(&module->info, &(struct replacement){import->slot, note_launch}, 1);
    }
}

static void on_device(int number, const char *type) {
    if (!events)
        events = source_load("libpat-target.so", "pat_target");
    if (events)
        events->device(number, type);
}

// An endpoint may be both the beginning and the end.
#define PASS_ON(endpoint, event, ...)                                                                                  \
    if (events && (endpoint)&SCOPE_BEGIN)                                                                              \
        events->event(true, __VA_ARGS__);                                                                              \
    if (events && (endpoint)&SCOPE_END)                                                                                \
        events->event(false, __VA_ARGS__);                                                                             \
    __asm__ volatile("") // a tail call would give up the frame that the stack is walked from

static void on_target(int kind, int endpoint, int device) {
    PASS_ON(endpoint, construct, kind, device);
}

static void on_data(int endpoint, void *task, void *target, void *id, int operation, void *from, int from_device,
                    void *to, int to_device, size_t bytes) {
    (void)task;
    (void)target;
    (void)id;
    PASS_ON(endpoint, data, operation, from, from_device, to, to_device, bytes, ANCHOR());
}

static void on_submit(int endpoint, void *target, void *id, unsigned teams) {
    (void)target;
    (void)id;
    PASS_ON(endpoint, kernel, teams, directive, ANCHOR());
}

static bool offloads;

static void notice_offloading(struct module *module) {
    offloads = offloads || text_after(base_name(module->record->path), "libomptarget.so");
}

void target_listen(int (*set_callback)(int event, void *callback)) {
    char path[PATH_MAX];
    if (!source_path("libpat-target.so", path))
        return;
    bool is_heard = set_callback(ON_SUBMIT, on_submit) >= SET_SOMETIMES;
    if (is_heard) {
        set_callback(ON_DEVICE_INITIALIZE, on_device);
        set_callback(ON_TARGET, on_target);
        set_callback(ON_DATA_OPERATION, on_data);
    }
    modules_each(notice_offloading);
    if (offloads && !is_heard) {
        warn_from_first_rank("this OpenMP runtime tells tools nothing of target regions, so their kernels and copies "
                             "are not measured; that of LLVM 19 does");
    } else if (offloads && !dlopen("libomp.so", RTLD_LAZY | RTLD_NOLOAD) &&
               !dlopen("libiomp5.so", RTLD_LAZY | RTLD_NOLOAD)) {
        // It asks the loader for that very name, whichever file the program was linked with.
        warn_from_first_rank("libomptarget cannot find libomp.so, so it tells tools of no kernel or copy; "
                             "add that file's folder to LD_LIBRARY_PATH");
    }
    forget_failed_look_up();
}
