// A signal handler may add entries between any two instructions here. So an index is claimed in one
// instruction, and an entry gets its node last: a reader skips one that has none.
#include "callpath/log.h"

#include "base/own_stack.h"
#include "control/usage.h"
#include "control/window.h"
#include "thread/thread.h"

struct full_log {
    struct thread *thread;
    const struct xf_log *record;
};

// The log takes only the first part of the file, so that what adds up the totals never lacks room on its account.
static void replace_record(void *argument) {
    const struct full_log *full = argument;
    struct thread *thread = full->thread;
    struct log *log = &thread->log;
    if (log->record == full->record) {
        struct writer writer = {.thread = store_id(thread->record)};
        struct xf_log *record = store_has_room(ROOM_FOR_LOG) ? store_reserve(&writer, XF_LOG, sizeof *record) : NULL;
        if (record) {
            store_commit(&writer, &record->record);
            log->record = record;
            if (store_is_recording())
                usage_renew(); // the entries need the rate of the ticks, even if a kill comes before any sample
        } else {
            log->has_stopped = true;
        }
    }
}

static bool add_entry(struct thread *thread, const struct xf_node *node, bool is_end) {
    while (!thread->log.has_stopped) {
        struct xf_log *record = thread->log.record;
        uint32_t index = record ? __atomic_fetch_add(&record->claimed, 1, __ATOMIC_RELAXED) : XF_ENTRIES_PER_RECORD;
        if (index < XF_ENTRIES_PER_RECORD) {
            record->entries[index].ticks = ticks();
            record->entries[index].is_end = is_end;
            __atomic_store_n(&record->entries[index].node, store_id(node), __ATOMIC_RELEASE);
            return true;
        }
        on_own_stack(replace_record, &(struct full_log){thread, record});
    }
    return false;
}

bool log_begin(struct thread *thread, const struct xf_node *node) {
    if (!window_is_recording())
        return false;
    bool is_logged = add_entry(thread, node, false);
    if (!is_logged)
        store_count_loss(XF_LOSS_LOG_FULL);
    return is_logged;
}

void log_end(struct thread *thread, const struct xf_node *node) {
    add_entry(thread, node, true);
}
