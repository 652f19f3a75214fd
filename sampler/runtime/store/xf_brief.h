// The file that a rank's brief children share. Each entry is a whole raw file, less the zeros that end its pages.
#pragma once

#include <stdint.h>

#define XF_BRIEF_MAGIC "Pat.bf\n"

enum { XF_BRIEF_PAGES = 64 };

// What is left of the pages follows their lengths.
struct xf_brief {
    char magic[8];
    uint32_t pages;
    uint32_t lengths[XF_BRIEF_PAGES]; // as many as there are pages
};
