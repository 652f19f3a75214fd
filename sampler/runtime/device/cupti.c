#include "device/cupti.h"

#include "base/own_stack.h"
#include "base/stubs.h"
#include "base/text.h"
#include "device/sources.h"
#include "thread/thread.h"

#define ON_THE_WAY "libpat. libpat- libcupti. libcuda."

static void taken(void) {
}

static void (*borrower)(void);

bool pat_cupti_borrow(void (*give_way)(void)) {
    void (*none)(void) = NULL;
    return __atomic_compare_exchange_n(&borrower, &none, give_way, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static __attribute__((noinline)) void take_back(void) {
    void (*give_way)(void) = __atomic_exchange_n(&borrower, taken, __ATOMIC_ACQ_REL);
    if (give_way)
        give_way();
}

static bool starts_a_client(const char *function) {
    return text_after(function, "cuptiSubscribe") || text_after(function, "cuptiActivityRegister") ||
           text_after(function, "cuptiActivityEnable");
}

// None of those has more arguments, or any but words.
typedef int routine(void *, void *, void *, void *, void *, void *);
static void *routines[STUB_COUNT];

#define STUB(i)                                                                                                        \
    static int start_client_##i(void *a, void *b, void *c, void *d, void *e, void *f) {                                \
        take_back();                                                                                                   \
        return ((routine *)routines[i])(a, b, c, d, e, f);                                                             \
    }
EACH_STUB(STUB)
#define NAME(i) start_client_##i,
static routine *const stubs[] = {EACH_STUB(NAME)};

// It ends in a jump, so the loader still searches on behalf of the caller.
static void *look_up(void *library, const char *name) {
    if (starts_a_client(name))
        take_back();
    return dlsym(library, name);
}

void cupti_follow_clients(const struct module *client, const struct import *import) {
    bool looks_up = text_equal(import->name, "dlsym");
    if ((!looks_up && !starts_a_client(import->name)) || !pat_source_is_asked("cuda") ||
        name_starts_as_any(client->record->path, ON_THE_WAY))
        return;
    void *target = import_resolve(client, import);
    int stub = target && !looks_up ? stub_for(routines, target) : -1;
    void *stand_in = target == dlsym ? (void *)look_up : stub >= 0 ? (void *)stubs[stub] : NULL;
    if (stand_in)
        module_replace_pointers(&client->info, &(struct replacement){import->slot, stand_in}, 1);
}

struct search {
    bool is_of_runtime;
    uintptr_t registers[REGISTER_COUNT];
    uintptr_t cfa;
};

static bool is_in(const struct frame *frame, const char *files) {
    unsigned number = (unsigned)(frame->code >> XF_MODULE_SHIFT);
    return number && number <= module_count && name_starts_as_any(module_in(number - 1)->record->path, files);
}

// CUDA's runtime is mostly linked statically. Then its routine is the first frame beyond the driver.
static void search_frames(void *argument) {
    enum { DEEPEST = 24 };
    struct search *search = argument;
    struct unwinder *unwinder = unwinder_take();
    if (!unwinder)
        return;
    unwind(unwinder, search->registers, current_thread->stack, DEEPEST);
    const struct frame *frame = unwinder->frames, *end = frame + unwinder->frame_count;
    while (frame < end && is_in(frame, ON_THE_WAY))
        frame++;
    const struct frame *beyond_driver = frame;
    while (search->is_of_runtime && frame < end && is_in(frame, "libcudart"))
        frame++;
    frame += search->is_of_runtime && frame == beyond_driver;
    if (frame < end && frame > unwinder->frames)
        search->cfa = frame_anchor(frame - 1);
    unwinder_give_back(unwinder);
}

void *pat_cupti_routine_frame(bool is_of_runtime) {
    struct search search = {.is_of_runtime = is_of_runtime};
    registers_here(search.registers);
    if (current_thread && process_is_measured)
        on_own_stack(search_frames, &search);
    return (void *)search.cfa;
}
