// What opens and closes the window: the settings, PAT_record and pat-ctl.
#pragma once

#include <stdbool.h>

// Follows the settings from the start of the process or, in a child, goes on from its rank's state.
void control_start(void);

// Finds the rank's commands, once its first process has a raw file.
void control_listen(void);

// The second is called in the child, whose clocks have begun again. One thread at a time may fork.
void control_before_fork(void);
void control_restart(void);

// Whether recording is switched on. It may yet be waiting for PAT_RT_START_AFTER, or be over.
bool control_is_on(void);
void control_switch(bool is_on);
