// A thread's part in OpenMP teams, whichever runtime runs them. Each function acts on the calling
// thread, and does nothing in one that is not measured.
#pragma once

#include "base/interpose.h"
#include "thread/teams.h"

// The node of the region with this body, as called from the frame with this CFA, or 0.
xf_id team_find_region(const void *body, void *cfa);

// Around the whole region, in the thread that starts it.
void team_start(xf_id region);
void team_end(void);

// Before the body, in each thread of the team. After it, the thread's state is TEAM_DONE.
void team_join(xf_id region, unsigned size, bool is_starter);

// Returns the state before, which a task that has run inside a wait goes back to.
enum team_state team_set_state(enum team_state state);

// Around a wait, which is to be ended only if it was begun. A brief one is of a sort that may come millions of times a
// second, and is begun only in a region. The end returns the ticks that it took.
bool team_begin_wait(enum team_state state);
bool team_begin_brief_wait(enum team_state state);
int64_t team_end_wait(void);

// For a wait that is known of only afterwards.
void team_add_wait(enum team_state state, int64_t waited);

// Whether the thread is in a wait of OpenMP's, or between regions.
EXPORT bool pat_team_is_waiting(void);
