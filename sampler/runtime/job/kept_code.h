// Keeping a copy of a program or library that has been replaced or removed since it was loaded, for its names.
#pragma once

// As the process ends, and before it closes a library with this handle.
void kept_code_check(void);
void kept_code_before_closing(const void *library);

// The same now and then, since the job may be killed. For the sampling handler.
void kept_code_check_if_due(void);
