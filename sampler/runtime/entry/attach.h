// Tracing a library that the loader has picked, in memory.
#pragma once

// Attaches probes to the planned libraries whose code cannot be running. The address is that of code in the module that
// is about to run its constructors, or NULL. The list of modules is up to date.
void attach_libraries(const void *starting);
