// Python's frames in the raw file.
#pragma once

#include "store/xf.h"

enum xf_python_type { XF_INTERPRETER = 32, XF_PYTHON_CODE };

// A node like XF_FRAME. key: that of an xf_python_code. detail: the offset in its bytecode.
enum { XF_PYTHON_FRAME = 32 };

// Stacks with no Python frames, because those were half built.
enum { XF_LOSS_PYTHON = 12 };

// A process that holds a CPython has one.
struct xf_interpreter {
    struct xf_record record;
    uint32_t module;  // the number of the one that holds it
    uint32_t is_read; // or else it is of an unknown version or build
    char version[20]; // these two end with a zero byte
    char folder[];    // the working directory, for relative paths
};

// A code object. It is written before the first node that names it, and may be written again.
struct xf_python_code {
    struct xf_record record;
    uint32_t first_line;
    uint64_t key;       // a digest of the rest
    uint32_t name_size; // these are in bytes
    uint32_t file_size;
    uint32_t table_size;
    uint8_t name_width; // of a character: 1, 2 or 4 bytes
    uint8_t file_width;
    uint16_t minor;  // of the version, which decides the form of the line table
    uint8_t bytes[]; // the name, the file and the line table
};
