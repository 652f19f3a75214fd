// Programs that an earlier pat-build made, in a way that can harm them.
#pragma once

// Says how to make the program anew, if it is such a one.
void outdated_warn(void);
