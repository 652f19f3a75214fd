// A thread's elapsed time, CPU time and time waiting for a core, in its record. The sampling handler may call these.
#pragma once

#include "thread/thread.h"

// Called by the creator of a thread, whose life thus takes in the wait for its first core.
void times_expect(struct thread *thread);

// Called in the thread itself. The record goes on from what its earlier lives left in it.
void times_begin(struct thread *thread);

// For the first thread, which is older than the runtime.
void times_leave_out_earlier_waits(struct thread *thread);

// The kernel's counts for the calling thread.
struct switches times_switches(void);

// Brings the calling thread's elapsed time and CPU time up to date, outside a pause. False in a vfork child.
bool times_renew(struct thread *thread, uint64_t now_ns, bool is_recording);

// Lets a run that is killed tell waiting for a core from being blocked.
void times_renew_waits(struct thread *thread);

// Brings the record up to the present, as the thread or its process ends. Any thread may call it, outside a pause.
void times_end(struct thread *thread);

// Any thread may call these. What happens between an update and a resumption is left out.
void times_update(struct thread *thread, uint64_t at_ns, bool reads_waits);
void times_resume(struct thread *thread, uint64_t at_ns, bool reads_waits);
