// What the rest of the runtime knows of tracing.
#pragma once

#include <link.h>

#include "thread/thread.h"
#include "trace/probe.h"

// 0 for a module that has no probes.
uint64_t trace_plan_of(const struct dl_phdr_info *module);

// Connects a module's probes to the runtime.
// It is called once for each load, and again in a forked child, whose raw file is new.
void trace_bind(const struct dl_phdr_info *module, unsigned number);

// From now on its probes do nothing, in any thread.
void trace_unbind(struct module *module);

// Each is called in the thread itself. A thread's state may serve a later thread.
void trace_thread_begin(struct thread *thread);
void trace_thread_end(struct thread *thread);

// Called in an OpenMP worker with no open call, after thread->team has changed.
void trace_follow_team(struct thread *thread);

// Called in a forked child's one thread: first while the parent's nodes can still be read, and
// then when the thread has empty trees in a raw file of its own.
void trace_leave_parent(struct thread *thread);
void trace_resume_in_child(struct thread *thread);
// Then this records who made those calls. It needs the thread's own stack, and signals blocked.
void trace_place_inherited_calls(struct thread *thread);
