// The parts of the runtime that need no C library. They read the environment that the process began with.
#define environ first_environment

#pragma weak getauxval

#include "base/programs.c"
#include "base/reexec.c"
#include "base/text.c"
#include "job/job_stderr.c"

// A compiler may call these of its own accord.
void *memset(void *memory, int value, size_t size) {
    for (volatile char *byte = memory; size--;)
        *byte++ = (char)value;
    return memory;
}

void *memcpy(void *to, const void *from, size_t size) {
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}
