// Standing in front of a library's function.
#pragma once

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))

// The definition that the program would have reached without Pat.
#define NEXT(function)                                                                                                 \
    ({                                                                                                                 \
        static void *next;                                                                                             \
        if (!next)                                                                                                     \
            next = dlsym(RTLD_NEXT, #function);                                                                        \
        (__typeof__(&function))next;                                                                                   \
    })
