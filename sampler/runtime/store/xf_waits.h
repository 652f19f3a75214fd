// The values of the nodes that place the threads' time off the CPU.
#pragma once

enum xf_cause {
    XF_CAUSE_UNKNOWN = 1, // a sleep in no wrapped call, at the place where it was noticed
    XF_CAUSE_CORE,
    XF_CAUSE_FAULT,
    XF_CAUSE_SLEEP, // for a time, or until a signal
    XF_CAUSE_LOCK,
    XF_CAUSE_CONDITION, // or a semaphore, which serves as a lock if it has an XF_HOLDER
    XF_CAUSE_FUTEX,     // either of the two
    XF_CAUSE_BARRIER,
    XF_CAUSE_JOIN,
    XF_CAUSE_CHILD,
    XF_CAUSE_FILE,
    XF_CAUSE_PIPE, // or a terminal, or a queue of messages
    XF_CAUSE_SOCKET,
    XF_CAUSE_POLL,
    XF_CAUSES,
};

enum xf_wait_value {
    XF_WAIT_CAUSE,
    XF_WAIT_GROUP, // xf_id of the name of the routine's group, or 0 for one of libc's
    XF_WAIT_NS,    // off the CPU; that takes in the wait for a core after each of the switches that follow
    XF_WAIT_SLEEPS,
    XF_WAIT_PREEMPTIONS,
    XF_WAIT_TICKS, // the length of the calls that have ended
    XF_WAIT_SINCE, // in a call that is open, the clock when XF_WAIT_NS was last brought up to date; else 0
    XF_WAIT_VALUES,
};
