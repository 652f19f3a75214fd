// Leaving out of the probes' counts what happens while the window is closed. Any thread may call these.
#pragma once

#include "store/xf_slots.h"

// Each brings baselines into line with the window: those of one record, and those of every thread.
void baselines_update(struct xf_slots *slots);
void baselines_update_all(void);
