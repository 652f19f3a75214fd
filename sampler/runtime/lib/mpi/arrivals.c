// MPI_Waitall does not tell which request kept it, and to pass it on in parts would show when one fails: in the
// statuses, and as a hang where MPI gives up at the first failure. So the requests are only looked at beforehand, with
// MPI_Request_get_status, and the call then completes them all as it would have.
//
// Some MPIs raise a failed request's error in that look too. There the error handlers are set aside meanwhile, which
// needs that no other thread can call.
#include "arrivals.h"

// A failure that the call would report at once is put off by at most this, about a tenth of a second.
enum { PATIENCE = 1 << 28 };

enum { MOST_HANDLERS = 6 };

struct handlers {
    int count;
    word communicators[MOST_HANDLERS];
    word set_aside[MOST_HANDLERS];
};

static bool add_communicator(struct handlers *handlers, word communicator) {
    for (int i = 0; i < handlers->count; i++)
        if (handlers->communicators[i] == communicator)
            return true;
    if (handlers->count == MOST_HANDLERS)
        return false;
    handlers->communicators[handlers->count++] = communicator;
    return true;
}

// MPIs differ in which of these they raise a request's error on.
static bool list_handlers(struct handlers *handlers, const struct arrivals *arrivals) {
    bool is_whole =
        mpi.is_serial && add_communicator(handlers, mpi.abi.world) && add_communicator(handlers, mpi.abi.self);
    for (const struct transfer *t = arrivals->transfers; is_whole && t < arrivals->transfers + arrivals->count; t++)
        if (transfer_has_partner(t))
            is_whole = !handles_was_freed(t->comm_handle, t->frees) && add_communicator(handlers, t->comm_handle);
    return is_whole;
}

static void set_aside(struct handlers *handlers) {
    for (int i = 0; i < handlers->count; i++) {
        mpi.Comm_get_errhandler(handlers->communicators[i], &handlers->set_aside[i]);
        mpi.Comm_set_errhandler(handlers->communicators[i], mpi.abi.errors_return);
    }
}

static void put_back(struct handlers *handlers) {
    for (int i = 0; i < handlers->count; i++) {
        mpi.Comm_set_errhandler(handlers->communicators[i], handlers->set_aside[i]);
        mpi.Errhandler_free(&handlers->set_aside[i]);
    }
}

static bool is_missing(const struct transfer *transfer) {
    return transfer_has_partner(transfer) && !transfer->round;
}

static bool are_several_missing(const struct arrivals *arrivals) {
    const struct envelope *first = NULL;
    for (const struct transfer *t = arrivals->transfers; t < arrivals->transfers + arrivals->count; t++) {
        if (!is_missing(t))
            continue;
        if (first && (first->peer != t->envelope.peer || first->peer == NO_PEER))
            return true;
        first = &t->envelope;
    }
    return false;
}

static bool is_worth_watching(const struct arrivals *arrivals, const struct timing *timing) {
    const struct xf_node *node = timing->call.node;
    if (!node || timing->call.guard->is_untimed || mpi.has_other_tool) // which would miss the time
        return false;
    if (node->values[XF_CALLS] > MANY_CALLS && timing->ticks_before < node->values[XF_CALLS] * XF_LATENCY_TICKS)
        return false;
    // A generalized request runs the program's code when it is looked at.
    for (const struct transfer *t = arrivals->transfers; t < arrivals->transfers + arrivals->count; t++)
        if (t->direction == NOT_A_MESSAGE || t->is_partitioned)
            return false;
    return are_several_missing(arrivals);
}

static void end_round(struct arrivals *arrivals) {
    enum { NOTABLE_PART = 4 };
    uint64_t now = ticks(), length = now - arrivals->latest;
    arrivals->longest = length > arrivals->longest ? length : arrivals->longest;
    arrivals->latest = now;
    arrivals->rounds++;
    if (length >= arrivals->longest / NOTABLE_PART)
        arrivals->notable = arrivals->rounds;
}

// A failed request stays so, for the call to find. An error that does not come again was met in making progress.
static int look(struct arrivals *arrivals) {
    bool has_news = false;
    for (int i = 0; i < arrivals->count; i++) {
        if (!is_missing(&arrivals->transfers[i]))
            continue;
        int is_complete = 0;
        int error = mpi.Request_get_status(arrivals->handles[i], &is_complete, mpi.abi.status_ignore);
        if (error && !mpi.Request_get_status(arrivals->handles[i], &is_complete, mpi.abi.status_ignore))
            return error;
        if (error || is_complete) {
            arrivals->transfers[i].round = arrivals->rounds + 1;
            has_news = true;
        }
    }
    if (has_news)
        end_round(arrivals);
    return 0;
}

int arrivals_watch(struct arrivals *arrivals, const struct timing *timing) {
    if (!is_worth_watching(arrivals, timing))
        return 0;
    struct handlers handlers = {0};
    if (mpi.abi.errors_return && !list_handlers(&handlers, arrivals))
        return 0;
    set_aside(&handlers);
    uint64_t start = arrivals->latest = ticks();
    int error;
    do
        error = look(arrivals);
    while (!error && are_several_missing(arrivals) && ticks() - start < PATIENCE);
    put_back(&handlers);
    if (error)
        mpi.Comm_call_errhandler(mpi.abi.world, error);
    return error;
}

void arrivals_keep_late(struct arrivals *arrivals) {
    if (!arrivals->rounds)
        return;
    bool was_missing = false;
    for (struct transfer *t = arrivals->transfers; t < arrivals->transfers + arrivals->count; t++) {
        was_missing |= is_missing(t);
        t->round = is_missing(t) ? arrivals->rounds + 1 : t->round;
    }
    if (was_missing)
        end_round(arrivals);
    for (struct transfer *t = arrivals->transfers; t < arrivals->transfers + arrivals->count; t++)
        t->is_active &= t->round == arrivals->notable;
}
