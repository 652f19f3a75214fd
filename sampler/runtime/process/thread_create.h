// The ways in which a new thread comes to be measured.
#pragma once

#include <pthread.h>

typedef int thread_creator(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

// Does what pthread_create does, through that of another namespace's libc.
int thread_create_with(thread_creator *create, pthread_t *id, const pthread_attr_t *attributes,
                       void *(*routine)(void *), void *argument);

// Measures the calling thread, which libc has started, from now on.
void thread_adopt(void *routine);

// For a thread that is about to share its thread-local variables with a child of clone.
void thread_share_state(void);
