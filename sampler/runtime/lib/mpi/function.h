// A wrapped MPI function, and one call of it.
#pragma once

#include "callpath/call.h"
#include "handles.h"
#include "library.h"

struct invocation;
struct outbox;

// Makes a call and records it.
typedef int runner(struct invocation *);
// Says what a call has sent.
typedef void sending_rule(const struct invocation *, struct outbox *);

// Where a call's arguments describe some data. With no count there is one element.
struct data {
    uint8_t count;
    uint8_t type;
    uint8_t arrays; // which of the two are arrays, with an entry for each rank
};
enum { COUNTS = 1, TYPES = 2 };

enum { PUBLIC_NAME, PROFILING_NAME, NAME_COUNT };

// Arguments go by their position, from 1; 0 means that there is none.
struct function {
    void *next[NAME_COUNT];
    runner *run;
    sending_rule *rule;
    uint8_t arity;
    bool is_large; // its counts have 64 bits
    struct data sent;
    struct data in_place; // what is sent instead when the first argument is MPI_IN_PLACE
    uint8_t peer;
    uint8_t root;
    uint8_t communicator;
    uint8_t window;
    uint8_t status;
    enum handle_kind frees;
    struct wrapped wrapped;
    struct wrapped *wait; // the row of the barrier before a blocking collective
};

struct invocation {
    struct function *function;
    void *next;
    word *arguments;
    void *cfa;      // the wrapper's
    unsigned frees; // as the call began
};

static inline word argument(const struct invocation *invocation, unsigned position) {
    return invocation->arguments[position - 1];
}

// Calls the real function. Zero is MPI_SUCCESS everywhere.
int proceed(const struct invocation *invocation);

static inline struct call begin(const struct invocation *invocation) {
    return call_begin(&invocation->function->wrapped, invocation->cfa);
}

static inline struct call begin_message(struct wrapped *wrapped, void *cfa) {
    struct call call = pat_call_enter(wrapped, cfa);
    call_start_frequent_clock(call, FREQUENT_MESSAGE);
    return call;
}

runner run_plain, run_abort, run_wait, run_poll, run_free, run_send, run_plan, run_start, run_init, run_finalize,
    run_end_session, run_collective, run_open, run_read, run_write;
