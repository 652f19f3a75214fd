// GCC's OpenACC, which lies in the library of its OpenMP. ACC_PROFLIB would load Pat's tool into every program that has
// that library. And once it has a tool, libgomp aborts at a directive that is reached from inside a compute construct,
// which on the host works without one. So the program's calls pass through stubs: the first registers libpat-oacc.so,
// and those from inside a construct do what libgomp does on the host, without it. It tells tools of no wait, so those
// pass through wrappers.
#pragma once

#define OPENACC_ENTRIES 12
#define OPENACC_STUB_SIZE 16

#ifndef __ASSEMBLER__
#include "base/interpose.h"
#include "unwind/imports.h"

// For each import of each module.
void openacc_follow(const struct module *module, const struct import *import);

// Says whether this thread is in a compute construct that the tool was told of.
EXPORT void pat_openacc_set_inside(bool is_inside);

// The tool's. The queue -2 stands for all.
EXPORT void pat_oacc_wait(bool begins, long queue, void *cfa);

// Stub i keeps its arguments, and jumps to what openacc_route(i) returns.
extern const char openacc_stubs[];
void *openacc_route(unsigned entry);
#endif
