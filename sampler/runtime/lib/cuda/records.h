// CUPTI's records of the kernels and copies that have run.
#pragma once

#include <stdbool.h>

// CUPTI's error, or CUPTI_SUCCESS.
int records_start(void);
void records_stop(void);

// None of these waits for a device. A last flush takes even the records of what has not ended.
void records_flush(bool is_last);
void records_flush_if_due(void);
