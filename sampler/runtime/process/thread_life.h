// The life of a measured thread.
#pragma once

#include "thread/thread.h"

// Starts measuring the calling thread as the first.
void threads_start(void);

// The state for a thread that is about to be created, or NULL. It is given back if that fails.
struct thread *thread_take(void *(*routine)(void *));
void thread_give_back(struct thread *thread);

// Unmaps what no thread is using.
void threads_release_memory(void);

// Measures the calling thread, whose stack has been filled in, until it ends.
void thread_enter(struct thread *thread);

// Ends that early.
void thread_leave(void);

// A fork holds it.
extern struct lock threads_lock;

// In a forked child whose store is new: the calling thread goes on as the first.
void threads_restart(void);

// Brings every live thread's record up to date, as the process ends.
void threads_finish(void);

// Stops every thread's timer, and lets each end unseen.
void threads_withdraw(void);

// Whether a thread other than this one is live.
bool threads_have_others(void);

// Sends the sampling signal to every other live thread, and says whether there was any.
bool threads_interrupt_others(void);
