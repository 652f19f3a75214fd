// What MPICH's launcher, Hydra, does not put in the environment.
#pragma once

#include "job/launch.h"

// Fills in the job, the node and the daemon, if Hydra has started this process.
void hydra_identify(struct launch *launch);

// A digest of the proxy that serves this process, or 0.
uint64_t hydra_proxy(void);
