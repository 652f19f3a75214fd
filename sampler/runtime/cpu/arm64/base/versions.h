// The version of libc's first functions; versions.map declares the same. Its condition variables have had one layout.
#pragma once

#define FIRST_VERSION "GLIBC_2.17"
#define NEW_CONDITIONS FIRST_VERSION
#define IF_OLD_CONDITIONS(...)
