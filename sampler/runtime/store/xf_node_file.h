// The file that the ranks of a node share. It holds raw files as members, each in extents that are handed out from its
// end as they grow. So it has no gaps that a copy would fill, and no other node ever writes to it.
//
// A head of zeros is a valid one, so no rank has to go first. Each field changes in one atomic step.
#pragma once

#include "store/xf.h"

#define XF_NODE_FILE_MAGIC "Pat.nf\r\n"

enum { XF_MEMBERS = 1022, XF_EXTENTS = 30 };

// A member's name stands for that of a file of its own. From the highest bit down, it holds the rank plus one, the pid
// and the image. The pid is 0 in the rank's first file, and in that of its brief children, whose image is 1.
enum { XF_PID_BITS = 22, XF_IMAGE_BITS = 14, XF_BRIEF_IMAGE = 1 };

static inline uint64_t xf_member_name(uint64_t rank, uint64_t pid, uint64_t image) {
    return ((rank + 1) << XF_PID_BITS | pid) << XF_IMAGE_BITS | image;
}

enum xf_member_flag { XF_MEMBER_REMOVED = 1, XF_MEMBER_RUNNING = 2 };

struct xf_member {
    uint64_t name; // 0 in the first free one, and in all after that
    uint32_t flags;
    uint32_t appended; // the extents that brief children have claimed
    // The content, in order. Each has its first page above bit 32, and its bytes below. Zeros are skipped.
    uint64_t extents[XF_EXTENTS];
};

struct xf_node_file {
    char magic[8];
    uint64_t pages;   // handed out so far, after this head
    uint64_t running; // how many ranks; and above bit 32, the one whose entry in the folder "running" stands for them
    char unused[232];
    struct xf_member members[XF_MEMBERS];
    char blank[256]; // never used, so that writing to it is a safe way to lengthen the file
};
