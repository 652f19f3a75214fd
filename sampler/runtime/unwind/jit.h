// What a compiler in the process says of the code that it has made. generated.c holds its lock around all of this.
#pragma once

#include "unwind/cfi.h"

// An .eh_frame, or a copy of one.
struct jit_table {
    uintptr_t start;
    size_t size;
    uintptr_t shift; // from here to the place that its relative addresses count from
};

enum { LONGEST_JIT_NAME = 1024, MOST_WITNESSES = 5 };

struct jit_function {
    struct extent code;
    struct jit_table table;
    // The function is there for as long as these stretches of memory stay as they were.
    struct extent witnesses[MOST_WITNESSES];
    unsigned witness_count;
};

// GDB's interface: a list of object files in memory.
bool jit_objects_find(uintptr_t address, struct jit_function *function, char name[LONGEST_JIT_NAME]);

// An entry of a perf map or of a jitdump.
struct jit_entry {
    struct extent code;
    uint64_t name_at; // in the file
    uint64_t table_at;
    uint64_t digest; // of the code, when the entry was read; or 0
    uint32_t table_size;
    bool has_copy; // of the code, after the name
    bool is_late;  // its writer is known to hold entries back
};

enum jit_file_kind { PERF_MAP, JITDUMP, JIT_FILE_KINDS };
// JIT_FILE_KINDS for any other file. This needs no lock.
enum jit_file_kind jit_file_kind(const char *path);

void jit_files_start(void);
void jit_files_before_fork(void);
void jit_files_after_fork(void);
// Whether a file is not as it was read. This needs no lock.
bool jit_files_have_changed(void);
// Reads what has been added, and shows each new entry.
void jit_files_read(bool is_last_time, void (*visit)(struct jit_entry *entry));
// Looks for a jitdump, if none is known.
void jit_files_search(void);
// The latest entry that covers the address, or NULL.
const struct jit_entry *jit_files_find(uintptr_t address);
bool jit_entry_name(const struct jit_entry *entry, char name[LONGEST_JIT_NAME]);
// Whether the code is still that of the entry's copy.
bool jit_entry_matches(const struct jit_entry *entry);
struct jit_table jit_entry_table(const struct jit_entry *entry);

// The tables that were given to __register_frame.
void jit_tables_add(uintptr_t start);
void jit_tables_remove(uintptr_t start);
struct jit_table jit_tables_find(uintptr_t address);

// The FDE that covers an address, or 0.
uintptr_t jit_table_search(struct jit_table table, uintptr_t address, struct extent *code);
bool jit_table_row(struct jit_table table, uintptr_t fde, uintptr_t address, struct cfi_scratch *scratch,
                   struct row *row);
