// LLVM's libomp, and Intel's libiomp5, which tell a tool of their work through OMPT.
#pragma once

#include <stdbool.h>

// Whether libomp has taken Pat as its tool.
extern bool ompt_is_pats;

// Says which body the region that this thread is about to start will run, and from which frame.
void ompt_announce(const void *body, void *cfa);

// The answer to ompt_start_tool.
struct ompt_tool *ompt_choose_tool(unsigned version, const char *runtime);
