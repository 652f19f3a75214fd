// A thread's part in OpenMP teams, whichever runtime runs them. Each function acts on the calling
// thread, and does nothing in one that is not measured.
#pragma once

#include "base/interpose.h"
#include "store/store.h"

// The node of the region with this body, as called from the frame with this CFA, or 0.
xf_id team_find_region(const void *body, void *cfa);

// Around the whole region, in the thread that starts it.
void team_start(xf_id region);
void team_end(void);

// Around the body, in each thread of the team.
void team_join(xf_id region, unsigned size, bool is_starter);
void team_leave(void);

// These return what was set before. A wait inside an explicit task counts as work: tasks can be
// so small that reading the clock for each would slow them.
bool team_set_waiting(bool is_waiting);
bool team_set_in_task(bool is_in_task);

bool team_is_in_task(void);

// Whether the thread is at a barrier or between regions.
EXPORT bool pat_team_is_waiting(void);

// A worker stands in a team only while it does that team's work, so that no caller is charged with its idling.
// Returns whether it stood in one before.
bool team_set_attached(bool is_attached);
