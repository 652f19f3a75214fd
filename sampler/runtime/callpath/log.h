// The beginning and end of each call, kept under PAT_RT_SUMMARY=0. xf.h describes the records.
#pragma once

#include "store/store.h"
#include "trace/trace.h"

struct log {
    struct xf_marks *record; // the latest
    bool has_stopped;
    bool is_marked[MAX_OPEN_CALLS + 1]; // for each depth of the shadow stack: its beginning is in the log
};

// A signal handler may call these. An end is marked only where the beginning was.
bool log_begin(struct thread *thread, const struct xf_node *node);
void log_end(struct thread *thread, const struct xf_node *node);
