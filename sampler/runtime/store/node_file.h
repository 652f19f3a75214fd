// This process's use of the file that the ranks of its node share. A signal handler may call all of these.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

#include "store/xf_node_file.h"

// Maps the head of this node's file in an experiment directory. False where ranks cannot share one.
bool node_file_open(const char *directory, bool may_create);
void node_file_close(void);
const char *node_file_path(void);

// A descriptor, or a negative errno: -ESTALE if the name has gone to another file.
long node_file_open_again(void);

// For the handler of SIGBUS.
bool node_file_maps(const void *address);

bool node_file_holds(uint64_t name);
// Where a member starts in the file, or 0.
uint64_t node_file_start_of(uint64_t name);

// Adds an empty member as this process's raw file. Returns 0, -EEXIST, or -ENOSPC if the head is full or not open.
long node_file_join(uint64_t name);
bool node_file_is_joined(void);
// False once the head has been cut or overwritten.
bool node_file_is_intact(void);
// In a forked child, which has joined nothing.
void node_file_forget(void);
void node_file_remove_member(void);

// Lengthens this process's member to ample bytes, unless it has those needed. Returns its size or a negative errno.
// One thread at a time may call it.
long node_file_grow(size_t needed, size_t ample);

// Some bytes of a raw file that lie in a row on disk.
struct stretch {
    long file;
    size_t at, size;
    uint64_t offset; // on disk
};

// Does work, which returns 0 or a negative errno, for the stretches of this process's member between two places.
long node_file_each(long file, size_t from, size_t to, long (*work)(struct stretch));

// Adds to the end of a member that several processes write. False if it has no room.
bool node_file_append(uint64_t name, const struct iovec *parts, unsigned count, size_t size);

// One entry in the directory stands for all of a node's running ranks. These count a rank in and out, and return the
// rank whose entry is to be made or removed, or NO_ENTRY.
enum { NO_ENTRY = -1 };
long node_file_count_in(unsigned rank);
long node_file_count_out(unsigned rank);
