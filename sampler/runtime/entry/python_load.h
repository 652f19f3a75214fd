// Loading what a process that holds a CPython needs.
#pragma once

// From the runtime's constructor on. Earlier, opening a library would run that constructor out of turn.
void python_allow_loading(void);

// Looks at the modules that are new.
void python_follow_modules(void);
