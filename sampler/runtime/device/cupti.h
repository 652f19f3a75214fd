// What the CUDA source needs of the runtime, beyond device.h.
#pragma once

#include "base/interpose.h"
#include "unwind/imports.h"

// CUPTI serves one client in a process, and a program may come to be that at any time. If it has not yet, this returns
// true, and give_way is called just before it does.
EXPORT bool pat_cupti_borrow(void (*give_way)(void));

// In a callback of CUPTI's, the CFA of the routine that the program called, or NULL if the stack does not lead there.
EXPORT void *pat_cupti_routine_frame(bool is_of_runtime);

// For each import of each module.
void cupti_follow_clients(const struct module *client, const struct import *import);
