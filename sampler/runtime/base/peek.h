// Reading memory that another thread may be freeing, or that a pointer of the program's only claims is there.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Copies all the bytes, or returns false. A signal handler may call it.
bool peek(void *to, uintptr_t from, size_t size);
