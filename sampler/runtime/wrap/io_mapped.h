// Files that the program maps. What it reads or writes through them cannot be counted, so the report says which they
// are.
#pragma once

#include "unwind/imports.h"

// Redirects a module's import, if it is mmap.
void mapped_files_follow(const struct module *caller, const struct import *import);
