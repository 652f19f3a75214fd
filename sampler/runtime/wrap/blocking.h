#pragma once

#include "callpath/wait.h"

// For the wrapper of syscall, with this CFA, and the call's first two arguments. If true, wait_end must follow the
// call.
bool blocking_begin_system_call(long number, long first, long second, void *cfa);
