// Following the program's calls of CUDA, which say who asked for each operation and who waited.
#pragma once

#include <stdbool.h>

// CUPTI's error, or CUPTI_SUCCESS.
int calls_subscribe(void);
void calls_unsubscribe(void);
