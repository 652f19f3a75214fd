// A thread's counts of the events in events.h.
#pragma once

#include "store/tree.h"
#include "thread/events.h"

struct thread;

// What the kernel answers for a group, and room for the counts of all events.
struct reading {
    struct group {
        uint64_t size;
        uint64_t enabled_ns;
        uint64_t running_ns;
        uint64_t counts[MAX_EVENTS];
    } group;
    int64_t counts[MAX_EVENTS];
};

// It starts as zeros.
struct counters {
    struct xf_node *totals;      // XF_COUNTS, over all lives of the thread's record; NULL when nothing is counted
    int64_t earlier[MAX_EVENTS]; // the totals as this life began
    unsigned open_count;
    struct counter {
        int file;
        uint64_t id;
        unsigned event;
        unsigned group_size; // 0 unless it leads the ones that follow
    } open[MAX_EVENTS];
    struct counter sampled;  // of sampled_event; its id is 0 when there is none
    int64_t sampled_count;   // at the last sample
    struct reading of_probe; // which runs on the program's stack, where there may be no room
};

// Called in the thread itself.
void counters_start(struct thread *thread, bool counts);
// Counts stand still while the window is closed. Any thread may call it.
void counters_switch(struct thread *thread, bool counts);
// Also called in a forked child, for each of its parent's threads.
void counters_close(struct thread *thread);

// Brings the thread's totals up to date, and copies them to counts, in the order of events, unless that is NULL.
// False when it has none, or the program has closed a descriptor: then they stay as last read.
// A signal handler or a probe may call it.
bool counters_read(struct thread *thread, int64_t counts[MAX_EVENTS]);

// Adds the totals to the XF_COUNTS below a traced call's node, times the sign: -1 at entry, 1 at exit.
// With no node it only takes the time that this takes.
void counters_charge(struct thread *thread, struct xf_node *call, int sign);

// A counter on its own, which starts stopped. Stopping one gives its count, and may add to flags of enum xf_count_flag.
bool counter_open(struct counter *counter, const struct event *event);
bool counter_stop(const struct counter *counter, int64_t *count, int64_t *flags);
void counter_resume(const struct counter *counter);
