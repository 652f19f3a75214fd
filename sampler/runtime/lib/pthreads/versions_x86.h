// The versions of libc's condition variables; versions_x86.map declares the same.
#pragma once

#define OLD_CONDITIONS "GLIBC_2.2.5"
#define NEW_CONDITIONS "GLIBC_2.3.2"
