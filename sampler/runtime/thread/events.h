// The events that PAT_RT_PERFCTR asks for, and that this machine can count.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_EVENTS = 16 };

struct event {
    const char *name;
    uint32_t type;
    uint64_t config;
    bool in_user;
    bool in_kernel;
    uint64_t period; // events between samples; 0 when it is only counted
};

extern struct event events[MAX_EVENTS];
extern unsigned event_count;
// One of them may be sampled too, through a counter of its own.
extern struct event sampled_event;

// Tries each event, and notes in the raw file what came of it. Warnings are printed only if speaks is set.
void events_choose(bool speaks);

// Opens an event for the calling thread, in the leader's group. With a leader of -1 it leads a new
// one, which is not yet counting. Returns a descriptor or a negative errno.
long event_open(const struct event *event, int leader);
