// What the probes that pat-build writes, the fast paths in assembly and the C code agree on.
// internal/probe/layout.go says the same to the rewriter, and a test compares the two.
#pragma once

#include "thread/shadow_stack.h"
#include "trace/linkage.h"

// A site's timing is reviewed whenever its count is a multiple of this.
#define PROBE_REVIEW_PERIOD 64

// A thread's limit is this less the frame of its innermost open call, or 0 with none. Adding the stack
// pointer then reaches the top byte just when that frame is being left, which can be tested without flags.
#define PROBE_LIMIT_BITS 56

#define PROBE_CACHE_MULTIPLIER 0x61c88647

// Offsets for the assembly. trace.c checks them.
#define LOCAL_LIMIT 0
#define LOCAL_STATE 8
#define LOCAL_SLOTS 16
#define LOCAL_LOG (LOCAL_SLOTS + 8 * MAX_TRACED_MODULES)
#define LOCAL_TRIPS_LEFT (LOCAL_LOG + 8)
#define LOCAL_TRIPS_WANTED (LOCAL_LOG + 16)
#define LOCAL_PACE_TICKS (LOCAL_LOG + 24)
#define LOCAL_VECTORS (LOCAL_LOG + 32)
#define STATE_TOP 0
#define STATE_GUARD 8
#define STATE_CACHE 64
#define OPEN_NODE 0
#define OPEN_STACK 8
#define OPEN_LIMIT 16
#define OPEN_SIZE 24
#define CACHED_PARENT 0
#define CACHED_SLOT 8
#define CACHED_GAP 16
#define CACHED_NODE 24
#define CACHED_SIZE_BITS 5
#define GAP_CALLER 0
#define GAP_FRAME 8
#define GAP_CHECKS 56
#define CHECK_SLOT 0
#define CHECK_LEAST 8
#define CHECK_SPREAD 16
#define CHECK_SIZE 24
#define NODE_CALLS 40
#define NODE_TICKS 48

// What a probe asks of the runtime. A request is the event, with the site's index above it.
#define PROBE_COUNT 0       // the first call of a counted function, before the thread has slots
#define PROBE_CALL 1        // the same, of a function that can be timed
#define PROBE_LOOP_ENTRY 2  // a hit that is timed, recursive or the first. The value is the induction register
#define PROBE_LOOP_EXIT 3   // the end of such a hit, or of one that sets a record
#define PROBE_RESYNC 4      // an exception or a longjmp has arrived. The frame is the stack pointer
#define PROBE_TIMED_ENTRY 5 // these two come from the fast paths, when they give up
#define PROBE_TIMED_EXIT 6
#define PROBE_EVENT_BITS 3

#ifndef __ASSEMBLER__

#include "base/system.h"

#define PROBE_MAGIC "Pat.prb1"

// Where a thread may be moved into a twin.
struct probe_door {
    uint32_t from;   // an instruction, or the last byte of a call
    uint32_t to;     // from the start of the new code
    uint16_t events; // how long a burst should be there
    uint16_t loop;   // a number for the innermost loop around it, or 0
    uint32_t after;  // unless 0, it is open only once the switch before this one has stopped its site
};

// A table of doors, in the order of their places. Each of its addresses counts from its own field.
struct probe_doors {
    int32_t base; // of the places
    int32_t first;
    uint32_t count;
};

// A thread's log is two arrays of this many bytes, places and then values, and is aligned to it.
enum { PROBE_LOG_SIZE = 1 << 16 };

// The start of the data segment that pat-build adds to a module.
struct probe_descriptor {
    char magic[8];
    uint64_t plan;
    uint32_t function_count;
    uint32_t loop_count;
    // The runtime fills in the rest. Until then these two offsets are PROBE_UNBOUND_OFFSET.
    intptr_t slots_offset;
    intptr_t limit_offset;
    void (*enter)(void);
    void (*leave)(void);
    void (*request)(void);
    uint32_t index; // among the traced modules
    // This again is pat-build's. So many probe_switch follow, and then their probe_patch.
    uint32_t switch_count;
    // In the first release it ends here, and so does its segment. The next two are the runtime's.
    intptr_t log_offset;
    void (*pace)(void);
    struct probe_doors from_copies; // whose base is the start of the new code
    struct probe_doors from_old;
};

// What counting a site costs and, if it has patches, how to take its probes out.
struct probe_switch {
    uint32_t site;
    uint32_t first_patch;
    uint32_t patch_count;
    uint32_t kin; // so many of the next switches go with it
    // The cost of counting an entry and a trip, where that of a throttled call is PROBE_WEIGHT_UNIT.
    uint32_t entry_weight;
    uint32_t trip_weight;
    uint64_t stride;   // of its trips
    uint32_t function; // the site of the function that it lies in, or else its own
    // The rest is the runtime's.
    uint32_t state;  // enum xf_stop
    uint64_t charge; // the most that it still takes of a thread's allowance, once it has stopped
};
enum { PROBE_WEIGHT_UNIT = 16 };

// A change to the code that lies within one cache line. Its address counts from the patch.
struct probe_patch {
    int32_t at;
    uint8_t size;
    uint8_t was; // the first byte, until then
    uint8_t bytes[6];
};

struct probe_local {
    uintptr_t limit;
    struct trace_state *state;
    void *slots[MAX_TRACED_MODULES]; // the calls of each module's xf_slots, or NULL; inverted to ask for ballast
    uint64_t *log;        // where the next place goes; there is no room if it is a multiple of the log's size
    int64_t trips_left;   // in a pacer
    int64_t trips_wanted; // to be timed once the log is full, or 0
    int64_t pace_ticks;   // that those took; negative while they run
    char *vectors;        // where a probe may save those, so as to spare a small stack; NULL while one has
};

extern THREAD_LOCAL struct probe_local probe_local;

// These four are not for C to call.
void probe_enter(void);
void probe_leave(void);
void probe_request(void);
void probe_pace(void);

// Where probe_local is, from the thread pointer.
intptr_t probe_local_offset(void);

// An empty function, bare and traced, and an empty traced loop. Their slots are those of traced module 0.
void probe_example_bare(void);
void probe_example_call(void);
void probe_example_loop(void);
extern struct probe_descriptor probe_example;

// The way from the assembly into C. The subject is a descriptor or, for PROBE_TIMED_ENTRY, a slot. The frame is
// a word below the CFA, and holds the return address at a function's entry. A loop says where that lies now.
void trace_serve(void *subject, uint64_t request, uintptr_t frame, uint64_t value, uintptr_t return_slot);

#endif
