// One file's buffer.
//
// It belongs to the inode, and serves one run of calls: small ones on one descriptor, in one direction, each starting
// where the last ended. Any other call on the file first settles it: what was written goes to the kernel, and the
// offset is set back over what was read ahead. So the kernel gives every answer but "all of it", and duplicates, second
// opens and O_APPEND need no model. The first calls of a run go to the kernel too, which thus checks the descriptor.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "rules.h"
#include "wrap/buffers.h"

enum direction { READING, WRITING };
enum { EITHER = 1 << READING | 1 << WRITING };

struct tally {
    uint64_t calls, bytes, ns;
};

struct file {
    int lock;
    unsigned descriptors; // a slot with none is free
    unsigned visitors;    // calls that are in the kernel now
    dev_t device;
    ino_t inode;
    const struct rule *rule;
    const char *aside_for; // why it is buffered no more
    bool has_size_limit;
    int error; // of a late write, until a call has returned it
    struct run {
        int descriptor;
        enum direction direction;
        bool has_offset; // as pread and pwrite do
        off_t offset;    // of the next such call
        unsigned calls;
        size_t ahead; // how much was last read
    } run;
    char *bytes;
    size_t start, end;   // of those that are held
    off_t kernel_offset; // the descriptor's, or -1 until it is asked for
    struct tally asked[2], seen[2];
    char name[200];
};

struct transfer {
    int descriptor;
    enum direction direction;
    void *bytes;
    size_t size;
    bool has_offset;
    off_t offset;
    struct file *file;
    ssize_t result;
    uint64_t began_ns, passed_on_ns;
};

extern struct buffer_services runtime;

// These take the file's lock, and keep errno unless they return an error.

// True when the call has its result. Otherwise the caller passes it on, and then calls the second.
bool buffer_serve(struct transfer *transfer);
void buffer_note(const struct transfer *transfer);

// The descriptor's offset, or -1 if the kernel must be asked.
off_t buffer_tell(struct file *file, int descriptor);

// Around any other call on the file, which may be NULL.
void buffer_enter(struct file *file);
void buffer_leave(struct file *file);

// Returns a late error once, or 0.
int buffer_take_error(struct file *file);

void buffer_settle(struct file *file, unsigned directions);
void buffer_stand_aside(struct file *file, const char *reason);

// Prints the tallies, if the rule asks, and clears them.
void buffer_report(struct file *file);
void buffer_free(struct file *file);

// From now on no flush passes the runtime's wrappers, which a signal may have interrupted.
void buffer_flush_unseen(void);
