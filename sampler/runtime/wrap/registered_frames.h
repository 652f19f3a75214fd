// The unwind tables that a compiler in the process gives to the C++ runtime.
#pragma once

#include "unwind/imports.h"

// Points the import at a stand-in, if it is __register_frame or __deregister_frame.
void registered_frames_follow(const struct module *caller, const struct import *import);
