// Each new thread starts in a routine of Pat's, which measures it and then calls the program's.
#include "process/thread_create.h"

#include <errno.h>
#include <threads.h>

#include "base/interpose.h"
#include "base/own_stack.h"
#include "control/raw_file.h"
#include "job/settings.h"
#include "process/process.h"
#include "process/thread_life.h"
#include "store/message.h"
#include "thread/thread.h"
#include "thread/thread_times.h"
#include "trace/trace.h"
#include "wrap/libraries.h"

static size_t size_of_static_tls(void) {
    size_t size = 0;
    for (unsigned i = 0; i < __atomic_load_n(&module_count, __ATOMIC_ACQUIRE) && !module_in(i)->can_unload; i++)
        for (unsigned k = 0; k < module_in(i)->info.dlpi_phnum; k++) {
            const ElfW(Phdr) *segment = &module_in(i)->info.dlpi_phdr[k];
            size += segment->p_type == PT_TLS ? segment->p_memsz + segment->p_align : 0;
        }
    return size;
}

static void *run_thread(void *state) {
    struct thread *thread = state;
    // glibc keeps a thread's descriptor in the top page of its stack, but for the thread's variables.
    thread->stack.high = (uintptr_t)pthread_self();
    thread->stack.low =
        thread->stack.high + XF_PAGE - thread->stack_size + (TLS_IS_ABOVE_THREAD ? size_of_static_tls() : 0);
    thread_enter(thread);
    void *result = thread->routine(thread->argument);
    // The converter knows a thread's routine as what this frame called, so it must not be a tail call.
    __asm__ volatile("");
    return result;
}

// Another libc knows nothing of the key whose destructor ends a thread's life.
static void *run_foreign_thread(void *state) {
    void *result = run_thread(state);
    thread_leave();
    return result;
}

void thread_adopt(void *routine) {
    struct thread *thread = process_is_measured && !current_thread ? thread_take(routine) : NULL;
    if (!thread)
        return;
    int saved_errno = errno;
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    thread->stack = (struct stack_range){(uintptr_t)low, low ? (uintptr_t)low + size : 0};
    thread_enter(thread);
    errno = saved_errno;
}

// The two would open and close each other's calls. Counts need no stack, and go on.
void thread_share_state(void) {
    struct thread *thread = current_thread;
    if (!thread || own_stack_user || !store_is_own())
        return;
    own_stack_user = thread->id;
    if (!settings.tracing)
        return;
    signal_mask signals = block_all_signals();
    trace_thread_end(thread);
    restore_signals(signals);
    static bool has_warned;
    if (!__atomic_test_and_set(&has_warned, __ATOMIC_RELAXED))
        warn("a thread has started a child with clone and CLONE_VM, and Pat cannot tell the two apart. From here on "
             "their calls are not timed, and those that they make at the same instant may count as one");
}

static size_t stack_size_of(const pthread_attr_t *attributes) {
    size_t size = 0;
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ?: &defaults, &size);
    pthread_attr_destroy(&defaults);
    return size;
}

// The runtime's thread-local variables, probes and wrappers take under a page of a thread's stack. One that was cut to
// fit gets that back, unless it is the program's memory.
static const pthread_attr_t *with_page_to_spare(const pthread_attr_t *attributes, pthread_attr_t *copy) {
    enum { SMALL_STACK = 256 << 10 };
    void *low = NULL;
    size_t size = 0;
    if (!attributes || pthread_attr_getstack(attributes, &low, &size) != 0 || size == 0 || size > SMALL_STACK)
        return attributes;
    // Where no memory was given, glibc reports a stack that ends at 0.
    if (low && (uintptr_t)low + size != 0)
        return attributes;
    *copy = *attributes;
    pthread_attr_setstacksize(copy, size + XF_PAGE);
    return copy;
}

static int create_thread(thread_creator *create, void *(*run)(void *), pthread_t *id, const pthread_attr_t *attributes,
                         void *(*routine)(void *), void *argument) {
    struct thread *thread = process_is_measured && raw_file_attach() ? thread_take(routine) : NULL;
    if (!thread)
        return create(id, attributes, routine, argument);
    pthread_attr_t copy;
    const pthread_attr_t *roomier = with_page_to_spare(attributes, &copy);
    thread->argument = argument;
    times_expect(thread);
    thread->stack_size = stack_size_of(roomier);
    if (library_is_openmp(module_at((uintptr_t)routine)))
        thread->record->flags |= XF_WORKER;
    int error = create(id, roomier, run, thread);
    if (!error)
        return 0;
    thread->created_ns = 0;
    thread_give_back(thread);
    if (error != EAGAIN)
        return error;
    // The program's thread comes before its measurement.
    threads_release_memory();
    error = create(id, attributes, routine, argument);
    if (!error)
        store_count_loss(XF_LOSS_NO_TIMER);
    return error;
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument) {
    process_start();
    return create_thread(NEXT(pthread_create), run_thread, id, attributes, routine, argument);
}

int thread_create_with(thread_creator *create, pthread_t *id, const pthread_attr_t *attributes,
                       void *(*routine)(void *), void *argument) {
    return create_thread(create, run_foreign_thread, id, attributes, routine, argument);
}

// glibc's own goes straight to its pthread_create. It too treats the routine's result as a pointer.
EXPORT int thrd_create(thrd_t *id, thrd_start_t routine, void *argument) {
    int error = pthread_create(id, NULL, (void *(*)(void *))(void (*)(void))routine, argument);
    return error == 0 ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}
