// The versions of libc's first functions, and of its newer condition variables; versions.map declares the same.
#pragma once

#define FIRST_VERSION "GLIBC_2.2.5"
#define NEW_CONDITIONS "GLIBC_2.3.2"
#define IF_OLD_CONDITIONS(...) __VA_ARGS__
