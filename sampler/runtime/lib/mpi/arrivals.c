// MPI_Waitall does not tell which request kept it. Each way to find out would show, in some MPI, when a request fails.
//
// Open MPI gives up at the first failure, so waiting for one request at a time could hang. But MPI_Request_get_status
// raises no error there. So the requests are looked at first, and then the call completes them all.
//
// In MPICH such a look raises the error, in its own name. But MPICH waits for all requests before it reports any. So
// where every error ends the job, and no status can be seen afterwards, it is called for one request after another.
#include "arrivals.h"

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
    if (!node || timing->call.guard->is_untimed || !mpi.waitall)
        return false;
    if (node->values[XF_CALLS] > MANY_CALLS && timing->ticks_before < node->values[XF_CALLS] * XF_LATENCY_TICKS)
        return false;
    // A generalized request runs the program's code, and may advance only while it is waited for.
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

static void look(struct arrivals *arrivals) {
    bool has_news = false;
    for (int i = 0; i < arrivals->count; i++) {
        int is_complete = 0;
        if (is_missing(&arrivals->transfers[i]))
            mpi.Request_get_status(arrivals->handles[i], &is_complete, mpi.abi.status_ignore);
        if (is_complete)
            arrivals->transfers[i].round = arrivals->rounds + 1;
        has_news |= is_complete;
    }
    if (has_news)
        end_round(arrivals);
}

static int wait_after_looks(struct arrivals *arrivals, const struct invocation *invocation) {
    enum { PATIENCE = 1 << 28 }; // about a tenth of a second, by which a failure may be reported later
    uint64_t start = arrivals->latest;
    do
        look(arrivals);
    while (are_several_missing(arrivals) && ticks() - start < PATIENCE);
    return proceed(invocation);
}

static bool is_fatal_on(word communicator) {
    word handler = 0;
    mpi.Comm_get_errhandler(communicator, &handler);
    bool is_fatal = handler == mpi.abi.errors_are_fatal;
    mpi.Errhandler_free(&handler);
    return is_fatal;
}

// Releases differ in which of these they raise a request's error on.
static bool are_errors_fatal(const struct arrivals *arrivals) {
    word asked = mpi.abi.world;
    if (!communicator_has_world() || !is_fatal_on(asked) || !is_fatal_on(mpi.abi.self))
        return false;
    for (const struct transfer *t = arrivals->transfers; t < arrivals->transfers + arrivals->count; t++)
        if (transfer_has_partner(t) && t->comm_handle != asked &&
            (handles_was_freed(t->comm_handle, t->frees) || !is_fatal_on(asked = t->comm_handle)))
            return false;
    return true;
}

// The receives go first: a partner that is late for both is a late sender.
static int wait_in_parts(struct arrivals *arrivals, const struct invocation *invocation) {
    int (*wait_all)(int, word, word) = invocation->next;
    int error = 0;
    for (enum direction direction = RECEIVES; direction >= NOWHERE; direction--) {
        for (size_t i = 0; i < (size_t)arrivals->count; i++) {
            struct transfer *transfer = &arrivals->transfers[i];
            if (transfer->direction != direction)
                continue;
            error = wait_all(1, argument(invocation, 2) + i * mpi.abi.handle_size,
                             argument(invocation, 3) + i * mpi.abi.status_size)
                        ?: error;
            if (transfer_has_partner(transfer)) {
                end_round(arrivals);
                transfer->round = arrivals->rounds;
            }
        }
    }
    return error;
}

int arrivals_wait(struct arrivals *arrivals, const struct invocation *invocation, const struct timing *timing) {
    if (!is_worth_watching(arrivals, timing) || (mpi.waitall == IN_PARTS && !are_errors_fatal(arrivals)))
        return proceed(invocation);
    arrivals->latest = ticks();
    return mpi.waitall == IN_PARTS ? wait_in_parts(arrivals, invocation) : wait_after_looks(arrivals, invocation);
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
