// What pat-build tells the runtime of a traced library, in notes that are aligned to 4 bytes.
// internal/probe/attachment.go says the same, and a test compares the two.
#pragma once

#include <stdint.h>

// In the program.
struct __attribute__((packed)) planned_library {
    uint64_t plan;
    uint64_t size; // with no build id: of the read-only segments, less the file's header
    uint64_t checksum;
    uint64_t object_size;
    uint8_t build_id_size;
    uint8_t build_id[39];
    char paths[]; // the library's and then the probe object's, each ending with a zero byte
};

// In the probe object. The copies, the jumps and the fix-ups follow.
struct __attribute__((packed)) attachment {
    int64_t lowest; // of the library's addresses that the object must reach
    int64_t highest;
    uint64_t checksum; // of the originals of the copies
    uint32_t copy_count;
    uint32_t jump_count;
    uint32_t fixup_count;
};

struct attached_copy {
    uint32_t address;
    uint32_t size;
    uint32_t original;
    uint32_t original_size;
};

struct attached_jump {
    uint32_t address; // in the library
    uint32_t target;
};

// A field of the object that holds a distance between the two files, as it is when both are loaded at 0.
struct attached_fixup {
    uint32_t address;
    enum { FIXUP_TO_LIBRARY_32 = 1, FIXUP_FROM_LIBRARY_32, FIXUP_FROM_LIBRARY_64, FIXUP_TO_LIBRARY_PAGE } kind;
};

static inline const struct attached_copy *copies_of(const struct attachment *attachment) {
    return (const void *)(attachment + 1);
}

static inline const struct attached_jump *jumps_of(const struct attachment *attachment) {
    return (const void *)(copies_of(attachment) + attachment->copy_count);
}

static inline const struct attached_fixup *fixups_of(const struct attachment *attachment) {
    return (const void *)(jumps_of(attachment) + attachment->jump_count);
}
