// Wrappers that must save the vector registers which hold their floating-point arguments. So this one file is compiled
// for those too, and no probe reaches it.
#include <stdarg.h>
#include <stdio.h>

#include "base/interpose.h"

int __vdprintf_chk(int descriptor, int flag, const char *format, va_list arguments);

EXPORT int __dprintf_chk(int descriptor, int flag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = __vdprintf_chk(descriptor, flag, format, arguments);
    va_end(arguments);
    return result;
}

EXPORT int dprintf(int descriptor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = vdprintf(descriptor, format, arguments);
    va_end(arguments);
    return result;
}
