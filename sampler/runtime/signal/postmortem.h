// What the ranks of a job do when one has failed. A signal handler may call all but the first.
#pragma once

#include "base/system.h"

// Why a thread has stopped, and where. With no signal and no abort, it was only asked for its stack.
struct failure {
    int signal;
    int code; // si_code, or what MPI_Abort was given
    uintptr_t address;
    bool is_overflow;
    bool is_abort;
    uintptr_t registers[REGISTER_COUNT];
    // These identify the frame of the program's handler of the signal.
    uintptr_t handler_cfa;
    uintptr_t handler_return;
};

bool postmortem_start(void);

// Whether one lies below the handler of the other. That handler may have been left by longjmp long ago.
bool postmortem_is_inside(const struct failure *inner, const struct failure *outer);

// Whether a signal was raised by the C library's abort.
bool postmortem_is_in_abort(const struct failure *failure);

// Whether another rank has failed, and this one has yet to give its stack. At a tick it looks only now and then.
bool postmortem_is_wanted(bool is_tick);

// Saves the stack, and returns when the job's stacks are merged and its cores written. It acts once in a process.
void postmortem_report(const struct failure *failure);
