// What opens and closes the window: the settings, PAT_record and pat-ctl.
#pragma once

#include <stdbool.h>

// Follows the settings from the start of the process or, in a child, goes on from its rank's state.
void steer_start(void);

// Finds the rank's commands, once its first process has a raw file.
void steer_listen(void);

// The second is called in the child, whose clocks have begun again. One thread at a time may fork.
void steer_before_fork(void);
void steer_restart(void);

// Whether recording is switched on. It may yet be waiting for PAT_RT_START_AFTER, or be over.
bool steer_is_on(void);
void steer_switch(bool is_on);
