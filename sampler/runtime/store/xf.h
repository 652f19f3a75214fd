// The raw file of one process, which the process maps and updates in place.
//
// A process can be killed between any two instructions, so the file is valid after each of them.
// It is a header page followed by blocks. A block starts on a page, belongs to one writer, and
// holds records; the writer fills in a record and only then raises the block's count of used
// bytes. A page whose count is zero is skipped, and so is a record of an unknown type. Structs
// grow only at their end. All is little-endian.
#pragma once

#include <stdint.h>

#define XF_MAGIC "Pat.xf\r\n"

enum { XF_VERSION = 1, XF_PAGE = 4096 };

// A record's offset in the file, divided by 8. Zero is none.
typedef uint32_t xf_id;

// An instruction: its module's number above bit 48, and its link-time address below. Module 0
// means an address as the process saw it, which a reader looks for among the module records.
typedef uint64_t xf_code;
enum { XF_MODULE_SHIFT = 48 };

enum xf_control { XF_RECORDING, XF_PAUSED, XF_STOPPED, XF_CANCELLED, XF_CONTROLS };
enum xf_ending { XF_UNFINISHED, XF_EXITED };

enum xf_header_flag {
    XF_CHILD = 1,      // started by another process of its PE
    XF_TRACED = 2,     // a tracing run
    XF_COPIED = 4,     // the file in the experiment directory is only a copy
    XF_WHOLE = 8,      // CPU time that no thread has is that of threads which were not measured
    XF_WAITS = 16,     // it places its threads' time off the CPU
    XF_USES_RING = 64, // it has mapped an io_uring
};

enum xf_loss {
    XF_LOSS_NO_SPACE,    // samples and calls charged to a caller, because the file could not grow
    XF_LOSS_REENTERED,   // calls not timed, because they came from a handler that interrupted Pat
    XF_LOSS_TOO_DEEP,    // calls not timed, because too many traced calls were open
    XF_LOSS_NO_TIMER,    // threads not sampled
    XF_LOSS_NO_COUNTERS, // threads whose events were not counted, for want of descriptors
    XF_LOSS_DATA_LIMIT,  // stacks and calls kept without callers, because the file was near its limit
    XF_LOSS_LOG_FULL,    // calls not logged, because the log had taken its share of the file
    XF_LOSS_SLOTS = 16,
};

// The part of its life that a process has recorded. It is all zeros until that has first been paused.
struct xf_window {
    uint64_t last_clock; // last_ticks on the clock that times calls, which stands still in a pause
    uint64_t opened_ns;  // for the first time, since the start of the process
    uint64_t closed_ns;  // for the last time
    uint32_t closings;   // other than by starting paused
    uint32_t is_closed;
};

// What decides whether a process records. Times are on the node's monotonic clock.
struct xf_control_state {
    uint32_t state;     // enum xf_control
    uint32_t is_on;     // the switch that PAT_RT_RECORD, PAT_record and pat-ctl share
    uint64_t since_ns;  // when all this held
    uint64_t starts_ns; // the end of PAT_RT_START_AFTER, or 0 once that has passed
    uint64_t left_ns;   // of PAT_RT_DURATION; all ones without it
    uint64_t obeyed;    // how many of the rank's commands
    uint64_t settings;  // a digest of those that it began with
};

enum { XF_COMMANDS_KEPT = 64 };

// What pat-ctl has told a rank. Only pat-ctl writes this, and only in the rank's first raw file.
struct xf_commands {
    uint64_t count;
    uint64_t visitor; // a digest of the last launch of pat-ctl to have been on this node
    // A ring. Each is a monotonic time, but for its remainder by XF_CONTROLS, which is an enum xf_control.
    uint64_t latest[XF_COMMANDS_KEPT];
};

// The status of a process that ran on when its measurement ended.
enum { XF_UNKNOWN_STATUS = -1 };

struct xf_header {
    char magic[8];
    uint32_t version;
    uint32_t control; // enum xf_control; XF_STOPPED too, once the process is ending
    uint64_t job;     // equal in all processes of one run
    uint32_t pe;
    uint32_t pe_count;
    uint32_t pid;
    uint32_t flags;
    uint32_t pages;  // handed out so far, this one included
    uint32_t ending; // enum xf_ending
    int32_t status;
    uint32_t vector_bits;
    uint64_t interval_ns;
    uint64_t start_unix_ns;
    // Calls are timed in ticks of the CPU's own counter. The pair below is renewed at each
    // sample and at exit; it gives the ticks' rate, and the end of a run that was cut short.
    uint64_t start_ticks;
    uint64_t last_ticks;
    uint64_t elapsed_ns;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t high_water_bytes;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t losses[XF_LOSS_SLOTS];
    // What the whole node used meanwhile, where that can be read. They mean nothing in a child.
    uint64_t package_microjoules;
    uint64_t memory_microjoules;
    struct xf_window window;
    struct xf_control_state control_state;
    struct xf_commands commands;
    // At least so many pages are not blank: the first ones of blocks, and the further ones of large blocks.
    uint32_t blocks;
    uint32_t inner_pages;
    // What the kernel has moved for the process, by whatever means.
    uint64_t disk_read_bytes;
    uint64_t disk_written_bytes;
    // The CPU time of the children that it has waited for, and what that was at its start. An exec keeps that count.
    uint64_t children_ns;
    uint64_t earlier_children_ns;
    uint64_t log_stopped_ticks; // when the log had taken its share of the file; else 0
};

struct xf_block {
    uint32_t used; // bytes, these eight included; over XF_PAGE, the block spans several pages
    xf_id thread;  // the xf_thread that its nodes and timeline belong to; 0 for the process
};

// XF_LOG is the log of the first release, which is no longer written. xf_log.h has today's.
enum xf_type { XF_TEXT = 1, XF_MODULE, XF_THREAD, XF_TIMELINE, XF_NODE, XF_SLOTS, XF_EVENT, XF_LOG, XF_BURST };

struct xf_record {
    uint32_t type : 8;
    uint32_t words : 24; // the record's size in units of 8 bytes, this header included
};

enum xf_text_key {
    XF_TEXT_PROGRAM = 1,
    XF_TEXT_ARGUMENT, // one for each, in order
    XF_TEXT_HOST,
    XF_TEXT_CPU,
    XF_TEXT_LAUNCHER,
    XF_TEXT_SETTING,      // NAME=value
    XF_TEXT_WARNING,      // what the runtime printed
    XF_TEXT_LOCAL_FILE,   // this file is a periodic copy of that one, on the process's own node
    XF_TEXT_LABEL,        // a name that nodes refer to
    XF_TEXT_ARCHITECTURE, // as uname -m gives it. The first release, which has none, ran on x86_64
    XF_TEXT_PAGE_BYTES,   // the kernel's, in decimal, unless that is 4096
};

struct xf_text {
    struct xf_record record;
    uint32_t key;
    char text[]; // ends with a zero byte
};

struct xf_module {
    struct xf_record record;
    uint32_t number; // from 1, which is the executable
    uint64_t bias;   // run-time address less link-time address
    uint64_t start;  // run-time addresses of its code
    uint64_t end;
    uint64_t plan;     // which rewriting made it; 0 for a plain file
    uint64_t size;     // of the file; with mtime_ns, only where it has no build id
    uint64_t mtime_ns; // since 1970
    uint8_t build_id_size;
    uint8_t build_id[39];
    char path[]; // absolute but for the vDSO; ends with a zero byte
};

enum xf_event_state {
    XF_EVENT_COUNTED,
    XF_EVENT_UNKNOWN,
    XF_EVENT_ABSENT,
    XF_EVENT_DENIED,
    XF_EVENT_TOO_MANY,
    // These two follow the record of an event that is counted. The first has the name EVENT@PERIOD.
    XF_EVENT_SAMPLED,
    XF_EVENT_NOT_SAMPLED,
};

// An event that PAT_RT_PERFCTR asked for.
struct xf_event {
    struct xf_record record;
    uint32_t state;
    char name[]; // ends with a zero byte
};

enum xf_thread_flag { XF_WORKER = 1 };

struct xf_thread {
    struct xf_record record;
    uint32_t number; // from 0, in order of creation
    uint32_t tid;
    uint32_t flags;
    uint32_t lives;              // threads that have used this record, one after another
    uint32_t timed_sample_count; // in use, over its xf_timeline records in the order of the file
    uint64_t elapsed_ns;
    uint64_t cpu_ns;
    uint64_t runnable_ns;
    uint64_t cores[16]; // a bit for each core that it may run on
};

// When samples fell. Once a thread's timeline is full it keeps one of each pair, at the next
// level, so it takes bounded space. A kill in that step leaves stale samples, which a reader
// knows by their being of a lower level and no later than the one before.
struct xf_timed_sample {
    uint64_t node : 28;
    uint64_t level : 5;        // it stands for 1 << level samples
    uint64_t centisecond : 31; // since the start of the process
};

enum { XF_SAMPLES_PER_RECORD = 510 };

struct xf_timeline {
    struct xf_record record;
    uint32_t unused;
    struct xf_timed_sample samples[XF_SAMPLES_PER_RECORD];
};

// Nodes form trees, several to a thread. A stack is a path of XF_FRAME nodes, outermost first.
// Nodes of the first five kinds have one value, the samples whose path ends there.
enum xf_kind {
    XF_ROOT = 1,
    // key: xf_code of the sampled instruction, or of a byte inside the call.
    XF_FRAME,
    // The callers of what follows are unknown. key: enum xf_cut.
    XF_CUT,
    // What follows ran inside an open traced call or region, which belongs to the frame above.
    // key: xf_id of that call's node. A stack holds one for each open region, and one for the
    // innermost open call. A sample inside a wrapped call has one for that XF_CALL too, and so has
    // an XF_SITE that such a call calls back, as its parent.
    XF_WITHIN,
    // What follows ran in an OpenMP worker. key: xf_id of the XF_PARALLEL, in another thread's tree.
    XF_TEAM,
    // A traced function or loop. key: the module's number and the site's index, packed as in
    // xf_code. detail: the return address. values: enum xf_call_value.
    XF_SITE,
    // A library call that the runtime wraps. key: xf_id of its name, a label. detail: xf_id of
    // its group's name. values: enum xf_call_value, then enum xf_wrapped_value.
    XF_CALL,
    // A region marked through the API. key: xf_id of its label. detail: in a sampling run, xf_id of
    // the stack that began it, or 0. values: enum xf_call_value.
    XF_REGION,
    // The part of the call above that went to one file. key: xf_id of its name, a label.
    // values: enum xf_file_value.
    XF_FILE,
    // What the call above sent, in one size bin, to one rank. key: the bin above bit 32, and below
    // it the world rank plus one, or 0 for no one rank. values: enum xf_messages_value.
    XF_MESSAGES,
    // The part of the collective above that one set of ranks took part in, and that has ended.
    // key: a digest of the set above bit 32, the same in all of them, and below it their number.
    // values: enum xf_call_value.
    XF_COMMUNICATOR,
    // An OpenMP parallel region, as started by the frame above. key: xf_code of its body. detail: xf_id
    // of the XF_SHARE that it is nested in, or 0. It has no values, and no shares when another tool held OMPT.
    XF_PARALLEL,
    // One thread's part in a region, below a root. key: xf_id of the XF_PARALLEL. detail: the size of
    // the team. values: enum xf_share_value.
    XF_SHARE,

    // The memory that the call above allocated. values: enum xf_heap_value.
    XF_HEAP,

    // Counts of events: below a root, all of the thread's; below a traced call, those inside it.
    // values: enum xf_count_value.
    XF_COUNTS,

    // These three lie below a root. Time off the CPU. key: xf_id of the stack or the XF_CALL where it was spent.
    // detail: above bit 32, xf_id of the name of the routine that blocked, or 0 where it was found only afterwards.
    // values: enum xf_wait_value, in xf_waits.h.
    XF_WAIT,
    // Who held a lock. key: xf_id of the XF_WAIT, mostly another thread's. detail: xf_id of the stack, the XF_CALL
    // or the XF_PLACE that released it. Its one value is the ticks that it was blamed for, a sample of them all.
    XF_HOLDER,
    // An instruction with no stack. key: its xf_code.
    XF_PLACE,

    // Samples on a counter's overflow, of the stack above. Its one value is the events that they stand for.
    XF_OVERFLOW,
};

enum xf_cut {
    XF_CUT_NO_TABLE = 1, // code with no unwind table, or outside every module
    XF_CUT_BAD_TABLE,    // the table led outside the stack, or nowhere
    XF_CUT_TOO_DEEP,
    XF_CUT_UNLOADING, // a library was being closed
    XF_CUT_BY_REQUEST,
    XF_CUT_THREAD_ENDED, // CPU time after a thread's last sample; only its start routine is known
    XF_CUT_DATA_LIMIT,
};

enum xf_call_value {
    XF_CALLS,
    // Inclusive. The clock is subtracted at entry and added at exit, so a negative number is
    // a call still open, which the header's last_ticks closes or, after a pause, its last_clock.
    XF_TICKS,
    XF_CALL_VALUES,
};

// Calls whose share of XF_TICKS is an estimate: they came too fast to be timed, or never returned.
enum xf_wrapped_value { XF_UNTIMED = XF_CALL_VALUES, XF_WRAPPED_VALUES };

enum xf_messages_value { XF_MESSAGE_COUNT, XF_MESSAGE_BYTES, XF_MESSAGES_VALUES };

enum xf_file_value {
    XF_FILE_CALLS,
    XF_FILE_TICKS,
    XF_FILE_BYTES_READ,
    XF_FILE_BYTES_WRITTEN,
    XF_FILE_BYTES_MAPPED,
    XF_FILE_VALUES
};

// A share's XF_CALLS are the teams that the thread was in. XF_TICKS, their wall time, is kept only by the
// thread that started them. Work is kept as XF_TICKS is.
enum xf_share_value {
    XF_WORK_TICKS = XF_CALL_VALUES,
    XF_QUEUE_TICKS, // and so is the wait for locks and turns
    // Estimates of waits that came too fast to stop the clock of the work, which thus holds them.
    XF_BRIEF_WAIT_TICKS,
    XF_BRIEF_QUEUE_TICKS,
    // Only the sum over all shares means anything. It is the time that any region was open, kept as XF_TICKS is.
    XF_PARALLEL_TICKS,
    XF_SHARE_VALUES,
};

enum xf_heap_value {
    XF_HEAP_BYTES_ALLOCATED,
    XF_HEAP_BLOCKS_HELD,
    XF_HEAP_BYTES_HELD,
    // What was held at the peak of this number. The process's last peak has the highest number in the
    // file. A node with a lower one has not changed since then, so its share is the bytes still held.
    XF_HEAP_BYTES_AT_PEAK,
    XF_HEAP_PEAK_NUMBER,
    XF_HEAP_VALUES,
};

// The flags are followed by a count for each xf_event that is counted, in the order of the file.
enum xf_count_value { XF_COUNT_FLAGS, XF_FIRST_COUNT };

enum xf_count_flag {
    XF_COUNTS_OPEN = 1,   // the call has not ended: add the thread's counts
    XF_COUNTS_SCALED = 2, // the thread's events took turns on the CPU's counters
    XF_COUNTS_CLOSED = 4, // the program closed their descriptors
};

struct xf_node {
    struct xf_record record;
    xf_id parent;
    uint64_t key;
    uint64_t detail;
    uint32_t kind;
    // Only the writer follows these: its children form a search tree over the bits of a hash.
    xf_id children;
    xf_id siblings[2];
    int64_t values[];
};
