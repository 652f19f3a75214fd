// Code that the process made as it ran.
#pragma once

#include "store/xf.h"

// An xf_code with this module number holds the xf_id of an xf_generated, or 0.
enum { XF_GENERATED_MODULE = 0xffff };

enum { XF_GENERATED = 36 };     // an enum xf_type
enum { XF_CUT_GENERATED = 36 }; // an enum xf_cut: it has no unwind table, and its frame could not be made out

// One function, for as long as it was at its address; or one instruction of code that had no name when it was seen.
struct xf_generated {
    struct xf_record record;
    xf_id name; // a label, or 0. It may change until the process ends
};
