// What each thread did, and when, kept under PAT_RT_SUMMARY=0. A signal handler may call any of these.
#pragma once

#include "base/interpose.h"
#include "store/store.h"
#include "store/xf_log.h"

struct thread;

// The logs of all threads stop together, when the first finds no room.
static inline bool log_has_stopped(void) {
    return __atomic_load_n(&store->log_stopped_ticks, __ATOMIC_RELAXED) != 0;
}

// An end is logged only where the beginning was. The times are in ticks.
bool log_begin(struct thread *thread, const struct xf_node *node, uint64_t now);
void log_end(struct thread *thread, const struct xf_node *node, uint64_t now);

// The same end, for a poll. One that found nothing joins those that came just before it.
void log_poll(struct thread *thread, const struct xf_node *node, uint64_t began, uint64_t now);

// Says that the thread has spent some time on a stack, until now.
void log_sample(struct thread *thread, const struct xf_node *stack, uint64_t ns);

// An operation of a device, on the monotonic clock. One thread at a time.
void log_run(const struct xf_node *shape, unsigned stream, uint64_t start_ns, uint64_t end_ns);

// These tell of the wrapped call that the thread is in, which must be in the log.
EXPORT void pat_log_detail(enum xf_entry kind, uint32_t subject, uint32_t number,
                           const uint64_t operands[XF_MOST_OPERANDS]);
// Before a call waits: takes this for its one detail, if that needs no entry. It holds unless the other is called.
EXPORT bool pat_log_expect(enum xf_entry kind, uint32_t subject, uint32_t number,
                           const uint64_t operands[XF_MOST_OPERANDS]);
EXPORT void pat_log_expect_nothing(void);
EXPORT void pat_log_transfer(enum xf_entry kind, const struct xf_node *file, int64_t size);
