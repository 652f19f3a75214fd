// The devices that the process can see.
#pragma once

#include <stdint.h>

// Asks the driver, the first time. That is not allowed while CUDA starts, or while CUPTI hands over a buffer.
void devices_describe(void);

// The layer's number for one of CUDA's.
int devices_number(uint32_t ordinal);
