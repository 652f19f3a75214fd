// The notes in a loaded module.
#pragma once

#include <link.h>
#include <stdbool.h>

// The types of pat-build's own, as in internal/probe/manifest.go.
enum { NOTE_SETTINGS = 1, NOTE_MANIFEST, NOTE_LIBRARY, NOTE_ATTACHMENT };

struct note {
    const void *content; // NULL when there is no such note
    size_t size;
};

// Each returns the first note of a type that follows another's content, or the very first after NULL.
struct note note_find(const struct dl_phdr_info *module, const char *owner, unsigned type, const void *after);
struct note note_of_program(unsigned type, const void *after);

// Reads the notes of a file, so that note_find can take it for a module. They stay in memory.
bool notes_read(const char *path, struct dl_phdr_info *file);
