// Timing the calls from the program into the library groups that -g names.
#pragma once

// Diverts the calls of modules that are new. It needs all modules relocated, so it is for
// start-up and for a library's initialisation alone.
void libraries_divert_calls(void);
