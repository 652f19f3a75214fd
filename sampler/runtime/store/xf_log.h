// The log of a thread, under PAT_RT_SUMMARY=0: a stream of words, through records that each fill a page.
//
// An entry is a word and then its operands, of which zeros at the end are left out. Its first word is written last, and
// a reader skips blank words, and operands that follow one.
#pragma once

#include "store/xf.h"

enum { XF_LOG_PAGE = 58, XF_WORDS_PER_PAGE = 510 };

// From the lowest bit up, an entry's first word holds its kind, a subject and a number. An operand has all above its
// kind.
enum { XF_KIND_BITS = 6, XF_SUBJECT_BITS = 25, XF_NUMBER_BITS = 33 };

enum xf_entry {
    XF_LOG_OPERAND = 1,
    // As an operand is, the ticks since the header's start_ticks. The times that follow are the nearest to it.
    XF_LOG_CLOCK,

    // The subject of these four is a node, and the number is the low bits of the ticks since start_ticks, pauses
    // included. An XF_SITE, XF_CALL or XF_REGION; an XF_PARALLEL, for the thread's part in a team; an XF_SHARE, for a
    // wait in it.
    XF_LOG_BEGIN,
    XF_LOG_END,
    // A stack that was sampled, or an XF_WAIT that has just ended. Operand: the nanoseconds that it stands for.
    XF_LOG_SAMPLE,
    // No node. Operand: the ticks for which recording has been paused since the thread's last entry.
    XF_LOG_PAUSE,

    // The call that has just ended was this many polls in a row, which found nothing.
    XF_LOG_POLLS,

    // The rest tell of the innermost open call. Of these two, the subject is an XF_FILE. Operand: bytes.
    XF_LOG_READ,
    XF_LOG_WRITE,

    // The subject is the peer's world rank plus one, or 0 for any, and the number is the tag, or all ones for any.
    // Operands: bytes; the communicator, 0 for the world; the request, 0 in a blocking call.
    XF_LOG_SEND,
    XF_LOG_POST,
    XF_LOG_RECEIVE,
    XF_LOG_PROBE,
    XF_LOG_COMPLETE, // the request of a send or a collective
    XF_LOG_CANCEL,
    // The same, for its root and its size. Two more operands: enum xf_operation, and the process's rank in it.
    XF_LOG_COLLECTIVE,
    // The same, but for so many as the first operand says, which passed in a pause.
    XF_LOG_MISSED_SENDS,
    XF_LOG_MISSED_RECEIVES,
    XF_LOG_MISSED_COLLECTIVES,

    // The process's own log has only these, in any order. The subject is an XF_SHAPE. Operands: the operation's start
    // in nanoseconds since the process's, its length, and its stream.
    XF_LOG_RUN,

    // A whole call, in the place of its XF_LOG_BEGIN; its details follow. The number holds its length in ticks, and
    // above that the ticks from the latest time in the log to its start.
    XF_LOG_BRIEF,
    // The same, with one detail: the last that has followed a beginning of this node, with no time between.
    XF_LOG_BRIEF_AGAIN,
};

enum { XF_LENGTH_BITS = 16, XF_GAP_BITS = XF_NUMBER_BITS - XF_LENGTH_BITS };

enum { XF_MOST_OPERANDS = 5 };

// The tag of what is no message, but only says that one rank's call may need another's.
enum { XF_SIGNAL = INT32_MIN };

// Named as in MPI, so that a row of functions.def can make the name.
// clang-format off
enum xf_operation {
    XF_Barrier, XF_Bcast, XF_Gather, XF_Gatherv, XF_Scatter, XF_Scatterv, XF_Allgather, XF_Allgatherv, XF_Alltoall,
    XF_Alltoallv, XF_Alltoallw, XF_Allreduce, XF_Reduce, XF_Reduce_scatter, XF_Scan, XF_Exscan, XF_Reduce_scatter_block,
    XF_Create, // of a communicator
    XF_Finalize,
    XF_Fence,
};
// clang-format on

struct xf_log_page {
    struct xf_record record;
    uint32_t serial; // among its thread's, from 0
    uint64_t words[XF_WORDS_PER_PAGE];
};
