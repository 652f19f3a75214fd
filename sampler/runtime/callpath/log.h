// The beginning and end of each call, kept under PAT_RT_SUMMARY=0. xf.h describes the records.
#pragma once

#include "thread/thread.h"

// A signal handler may call these. An end is logged only where the beginning was.
bool log_begin(struct thread *thread, const struct xf_node *node);
void log_end(struct thread *thread, const struct xf_node *node);
