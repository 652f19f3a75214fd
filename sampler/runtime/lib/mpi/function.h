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
    struct data received;
    uint8_t partitions;
    uint8_t peer;   // a tag follows it, in a send
    uint8_t source; // and so it does here
    uint8_t root;
    uint8_t communicator;
    uint8_t window;
    uint8_t status;
    uint8_t request;   // the one that it makes
    uint8_t matched;   // a message that a probe has matched
    uint8_t requests;  // those that it completes; if they come second, their number comes first
    uint8_t flag;      // whether it did
    uint8_t index;     // which one
    uint8_t indices;   // which ones, after their number
    uint8_t makes;     // a communicator
    uint8_t operation; // of a collective: enum xf_operation, plus one
    bool is_poll;
    bool only_looks; // it leaves the requests active
    bool is_buffered;
    enum handle_kind frees;
    enum handle_kind epoch; // that it opens or ends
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

static inline word handle_in(const struct invocation *invocation, unsigned position) {
    return handle_at((const void *)argument(invocation, position), 0);
}

// Calls the real function. Zero is MPI_SUCCESS everywhere.
int proceed(const struct invocation *invocation);

static inline enum frequent sort_of(const struct function *function) {
    return function->is_poll ? FREQUENT_POLL : FREQUENT_MESSAGE;
}

static inline struct call begin(const struct invocation *invocation) {
    return call_begin(&invocation->function->wrapped, invocation->cfa);
}

static inline struct call begin_message(struct wrapped *wrapped, void *cfa) {
    struct call call = pat_call_enter(wrapped, cfa);
    call_start_frequent_clock(call, FREQUENT_MESSAGE);
    return call;
}

// Lets a poll that was not timed be repeated with no check of its callers.
void allow_repeats(const struct invocation *invocation, struct call call);

runner run_transfer, run_matched, run_completion, run_begin_session, run_plain, run_abort, run_one_sided, run_passive,
    run_epoch, run_poll, run_free, run_send, run_plan, run_start, run_init, run_finalize, run_end_session,
    run_collective, run_create, run_open, run_read, run_write;
