// One library serves every MPI because every argument of these functions is an integer or a pointer,
// and fills one register or stack slot. A wrapper passes the words on without knowing their types.
//
// Fortran bindings call the C functions, some by their MPI_ names and some by PMPI_, so both are
// wrapped. Each goes on to the next definition of its own name, which may be another tool's.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "process/rank.h"
#include "signal/crash.h"
#include "sync.h"
#include "transfers.h"
#include "wrap/buffers.h"

EXPORT const char pat_mpi_marker;

// clang-format off
#define WORDS_1(each) each(0)
#define WORDS_2(each) WORDS_1(each), each(1)
#define WORDS_3(each) WORDS_2(each), each(2)
#define WORDS_4(each) WORDS_3(each), each(3)
#define WORDS_5(each) WORDS_4(each), each(4)
#define WORDS_6(each) WORDS_5(each), each(5)
#define WORDS_7(each) WORDS_6(each), each(6)
#define WORDS_8(each) WORDS_7(each), each(7)
#define WORDS_9(each) WORDS_8(each), each(8)
#define WORDS_10(each) WORDS_9(each), each(9)
#define WORDS_11(each) WORDS_10(each), each(10)
#define WORDS_12(each) WORDS_11(each), each(11)
#define WORDS_13(each) WORDS_12(each), each(12)
// A function with no arguments is passed one register, which it ignores.
#define WORDS_0 WORDS_1

#define PARAMETER(i) word word##i
#define VALUE(i) word##i
#define ELEMENT(i) invocation->arguments[i]
#define PASS(arity) case arity: return ((int (*)(WORDS_##arity(PARAMETER)))invocation->next)(WORDS_##arity(ELEMENT));

int proceed(const struct invocation *invocation) {
    switch (invocation->function->arity) {
        PASS(0) PASS(1) PASS(2) PASS(3) PASS(4) PASS(5) PASS(6) PASS(7) PASS(8) PASS(9) PASS(10) PASS(11) PASS(12) PASS(13)
    }
    __builtin_unreachable();
}
// clang-format on

int run_plain(struct invocation *invocation) {
    struct call call = begin(invocation);
    int error = proceed(invocation);
    call_end(call);
    return error;
}

int run_abort(struct invocation *invocation) {
    pat_crash_abort((int)argument(invocation, 2));
    return run_plain(invocation);
}

static THREAD_LOCAL struct guard *own_guard;

void allow_repeats(const struct invocation *invocation, struct call call) {
    if (invocation->function->is_poll && call.node && call.guard->is_untimed && !pat_buffers) {
        own_guard = call.guard;
        pat_call_allow_repeats(&invocation->function->wrapped);
    }
}

int run_poll(struct invocation *invocation) {
    struct call call = pat_call_enter(&invocation->function->wrapped, invocation->cfa);
    call_start_frequent_clock(call, FREQUENT_POLL);
    int error = proceed(invocation);
    allow_repeats(invocation, call);
    call_end(call);
    return error;
}

// The handle is forgotten first: once it is freed, another thread may be given it.
int run_free(struct invocation *invocation) {
    enum handle_kind kind = invocation->function->frees;
    const void *handle = (const void *)argument(invocation, 1);
    if (mpi.is_understood && handle)
        handles_forget(kind, kind == OPEN_FILE ? *(const word *)handle : handle_at(handle, 0));
    if (mpi.is_understood && handle && kind == WINDOW) {
        free(handles_remove(ACCESS, handle_at(handle, 0)));
        free(handles_remove(EXPOSURE, handle_at(handle, 0)));
    }
    if (mpi.is_understood && handle && kind == REQUEST)
        pending_end(handle_at(handle, 0), 0);
    return run_plain(invocation);
}

static __attribute__((noinline, cold)) void *find_next(struct function *function, unsigned name) {
    int saved_errno = errno;
    char text[160];
    snprintf(text, sizeof text, "%s%s", name == PROFILING_NAME ? "P" : "", function->wrapped.name);
    void *next = library_find(text);
    if (next) {
        library_identify();
        __atomic_store_n(&function->next[name], next, __ATOMIC_RELEASE);
    } else {
        snprintf(text, sizeof text,
                 "the program called %s, which no loaded library has; if it uses no MPI, drop -g mpi",
                 function->wrapped.name);
        pat_rank_warn(text);
    }
    errno = saved_errno;
    return next;
}

static __attribute__((noinline)) int measure(struct function *function, unsigned name, word *arguments, void *cfa) {
    void *next = __atomic_load_n(&function->next[name], __ATOMIC_ACQUIRE) ?: find_next(function, name);
    if (!next)
        return SOME_ERROR;
    struct invocation invocation = {function, next, arguments, cfa, handles_frees()};
    if (pat_buffers)
        pat_buffers->around_mpi(1);
    int error = sync_is_asked ? run_with_barrier(&invocation) : function->run(&invocation);
    if (pat_buffers)
        pat_buffers->around_mpi(-1);
    return error;
}

#define WRAPPER(symbol, function, name, arity)                                                                         \
    EXPORT int symbol(WORDS_##arity(PARAMETER)) {                                                                      \
        return measure(&function, name, (word[]){WORDS_##arity(VALUE)}, ANCHOR());                                     \
    }

// A send like the one before it needs no look-up.
static THREAD_LOCAL struct {
    const struct xf_node *call;
    int count, peer;
    word type, communicator;
    unsigned frees;
    struct xf_node *messages;
    int64_t bytes;
} last_send;

static inline bool send_again(const struct xf_node *call, word count, word type, word peer, word comm, unsigned frees) {
    if (call != last_send.call || (int)count != last_send.count || type != last_send.type ||
        (int)peer != last_send.peer || comm != last_send.communicator || frees != last_send.frees)
        return false;
    count_message(last_send.messages, last_send.bytes);
    return true;
}

static void send_anew(const struct invocation *invocation, struct xf_node *call) {
    struct outbox outbox = {.call = call};
    post_messages(invocation, &outbox);
    const word *words = invocation->arguments;
    last_send = (__typeof__(last_send)){outbox.recorded ? call : NULL,
                                        (int)words[1],
                                        (int)words[3],
                                        words[2],
                                        words[5],
                                        invocation->frees,
                                        outbox.recorded,
                                        outbox.bytes};
}

#define INVOCATION(function, arity) (&(struct invocation){&function, next, (word[]){WORDS_##arity(VALUE)}, cfa, frees})

// These two do what run_transfer does, with little between a message's arrival and the sending of the next.
#define SEND_WRAPPER(symbol, function, name, arity)                                                                    \
    EXPORT int symbol(WORDS_##arity(PARAMETER)) {                                                                      \
        void *cfa = ANCHOR();                                                                                          \
        int (*next)(WORDS_##arity(PARAMETER)) = __atomic_load_n(&function.next[name], __ATOMIC_ACQUIRE);               \
        if (!next || sync_is_asked || pat_buffers)                                                                     \
            return measure(&function, name, (word[]){WORDS_##arity(VALUE)}, cfa);                                      \
        unsigned frees = handles_frees();                                                                              \
        struct guard *guard = own_guard;                                                                               \
        struct xf_node *presumed = call_presume(guard, cfa);                                                           \
        struct timing timing;                                                                                          \
        int error;                                                                                                     \
        if (presumed) {                                                                                                \
            int64_t ticks_before = presumed->values[XF_TICKS];                                                         \
            error = next(WORDS_##arity(VALUE));                                                                        \
            timing = timing_confirm(guard, presumed, ticks_before, &function.wrapped, cfa);                            \
        } else {                                                                                                       \
            timing = timing_begin(&function.wrapped, cfa, FREQUENT_MESSAGE);                                           \
            error = next(WORDS_##arity(VALUE));                                                                        \
            call_stop_clock(timing.call);                                                                              \
        }                                                                                                              \
        own_guard = timing.call.guard ?: own_guard;                                                                    \
        call_set_precedent(timing.call);                                                                               \
        if (!error && timing.call.node && !send_again(timing.call.node, word1, word2, word3, word5, frees))            \
            send_anew(INVOCATION(function, arity), timing.call.node);                                                  \
        if (!error && has_transfers(&function, timing))                                                                \
            transfers_record(INVOCATION(function, arity), timing);                                                     \
        call_leave(timing.call);                                                                                       \
        return error;                                                                                                  \
    }

#define RECEIVE_WRAPPER(symbol, function, name, arity)                                                                 \
    EXPORT int symbol(WORDS_7(PARAMETER)) {                                                                            \
        void *cfa = ANCHOR();                                                                                          \
        int (*next)(WORDS_7(PARAMETER)) = __atomic_load_n(&function.next[name], __ATOMIC_ACQUIRE);                     \
        if (!next || sync_is_asked || pat_buffers)                                                                     \
            return measure(&function, name, (word[]){WORDS_7(VALUE)}, cfa);                                            \
        unsigned frees = handles_frees();                                                                              \
        status_room status = {0}; /* MPI leaves some of it as it is */                                                 \
        word6 = function.status ? status_or(word6, status) : word6;                                                    \
        const struct invocation *invocation = INVOCATION(function, 7);                                                 \
        struct timing timing = timing_begin(&function.wrapped, cfa, FREQUENT_MESSAGE);                                 \
        bool is_logged = timing.call.node && timing.call.guard->is_logged;                                             \
        const struct status *expected = is_logged ? log_expect_receive(invocation) : NULL;                             \
        int error = next(WORDS_7(VALUE));                                                                              \
        call_stop_clock(timing.call);                                                                                  \
        if (expected && (error || timing_counts(&timing) || !is_same_status(expected, (const void *)word6))) {         \
            pat_log_expect_nothing();                                                                                  \
            expected = NULL;                                                                                           \
        }                                                                                                              \
        if (!error && !expected && has_transfers(&function, timing))                                                   \
            transfers_record(invocation, timing);                                                                      \
        call_leave(timing.call);                                                                                       \
        return error;                                                                                                  \
    }

// A loop that polls between cache misses overlaps them only while few instructions lie between, so a repeat has no
// frame. The other way must not return here either, as the caller's frame is what it checks.
#define POLL_WRAPPER(symbol, function, name, arity)                                                                    \
    static __attribute__((noinline)) int check_##symbol(WORDS_##arity(PARAMETER)) {                                    \
        return measure(&function, name, (word[]){WORDS_##arity(VALUE)}, ANCHOR());                                     \
    }                                                                                                                  \
    EXPORT int symbol(WORDS_##arity(PARAMETER)) {                                                                      \
        int (*next)(WORDS_##arity(PARAMETER)) = function.next[name];                                                   \
        if (!next || !call_repeat(own_guard, &function.wrapped, ANCHOR()))                                             \
            next = check_##symbol;                                                                                     \
        return next(WORDS_##arity(VALUE));                                                                             \
    }

#define POLL(name, count, ...) DEFINE(POLL_WRAPPER, name, count, .is_poll = true, __VA_ARGS__)
#define ONE(name, count, ...) DEFINE(WRAPPER, name, count, __VA_ARGS__)
#define DEFINE(wrapper, base, count, ...)                                                                              \
    static struct function function_##base = {.wrapped = {"MPI_" #base, "MPI", 0, 0}, .arity = count, __VA_ARGS__};    \
    wrapper(MPI_##base, function_##base, PUBLIC_NAME, count)                                                           \
        wrapper(PMPI_##base, function_##base, PROFILING_NAME, count)

#define TWO(name, arity, ...) ONE(name, arity, __VA_ARGS__) ONE(name##_c, arity, .is_large = true, __VA_ARGS__)

#define HOT_TWO(wrapper, name, arity, ...)                                                                             \
    DEFINE(wrapper##_WRAPPER, name, arity, .run = run_transfer, __VA_ARGS__)                                           \
    ONE(name##_c, arity, .run = run_transfer, .is_large = true, __VA_ARGS__)

#define TO_PEER(position) .rule = to_peer, .sent = {2, 3}, .peer = 4, .communicator = position
#define FROM_PEER .received = {2, 3}, .source = 4, .communicator = 6
#define IS(name) .operation = XF_##name + 1
#define SYNCHRONIZES(name)                                                                                             \
    .wait = &(struct wrapped) {                                                                                        \
        "MPI_" #name "(sync)", "MPI_SYNC", 0, 0                                                                        \
    }

#define PLUS_ONE_5 6
#define PLUS_ONE_6 7
#define PLUS_ONE_7 8
#define PLUS_ONE_8 9
#define PLUS_ONE_9 10
#define PLUS_ONE_10 11
#define PLUS_ONE(arity) PLUS_ONE_NOW(arity)
#define PLUS_ONE_NOW(arity) PLUS_ONE_##arity

// The non-blocking form adds a request, and the persistent one an info as well.
#define LATER_FORMS(name, immediate, arity, ...)                                                                       \
    TWO(immediate, PLUS_ONE(arity), .run = run_send, .communicator = arity, .request = PLUS_ONE(arity), __VA_ARGS__)   \
    TWO(name##_init, PLUS_ONE(PLUS_ONE(arity)), .run = run_plan, .communicator = arity, __VA_ARGS__)

#define COLLECTIVE(name, immediate, arity, ...)                                                                        \
    ONE(name, arity, .run = run_collective, .communicator = arity, SYNCHRONIZES(name), IS(name), __VA_ARGS__)          \
    ONE(name##_c, arity, .run = run_collective, .communicator = arity, SYNCHRONIZES(name##_c), .is_large = true,       \
        IS(name), __VA_ARGS__)                                                                                         \
    LATER_FORMS(name, immediate, arity, IS(name), __VA_ARGS__)

#define NEIGHBORHOOD(name, immediate, arity, ...)                                                                      \
    TWO(name, arity, .run = run_send, .communicator = arity, .rule = to_neighbors, __VA_ARGS__)                        \
    LATER_FORMS(name, immediate, arity, .rule = to_neighbors, __VA_ARGS__)

// A row leaves out the fields that it has no use for.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#include "functions.def"

// A program that has found MPI_Init by probing asks these next.
static int ask_state(void **next, const char *name, int *answer) {
    if (*next || (*next = library_find(name)))
        return ((int (*)(int *)) * next)(answer);
    *answer = 0;
    return 0;
}

EXPORT int MPI_Initialized(int *answer) {
    static void *next;
    return ask_state(&next, "MPI_Initialized", answer);
}

EXPORT int MPI_Finalized(int *answer) {
    static void *next;
    return ask_state(&next, "MPI_Finalized", answer);
}
