// IOBUF_PARAMS: which files are buffered, and how.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct rule {
    const char *pattern;
    size_t size;
    bool is_verbose, is_ignored, reads_ahead;
};

// Returns NULL, or what is wrong, and then no rule holds.
const char *rules_read(const char *text);

// The first rule that matches a path, as the program gave it, or its last part. NULL if the file is not to be buffered.
const struct rule *rule_for(const char *path);

// The same for a standard stream. It goes by a name such as %stdout, or by its path, which a lone * does not match.
const struct rule *rule_for_stream(const char *name, const char *path);
