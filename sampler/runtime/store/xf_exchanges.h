// The nodes that divide the time of a point-to-point call by its partner and by what was moved.
#pragma once

// It lies below an XF_CALL, whose ticks include its own. key: from bit 0, the partner's world rank plus one, or 0 for
// no one rank; from bit 32, the bits in the number of bytes; from bit 40, enum xf_exchange_flag.
enum { XF_EXCHANGE = 52 };

// About 2 microseconds. So brief a call is never taken for a wait, and need not have a node.
enum { XF_LATENCY_TICKS = 4096 };

enum xf_exchange_flag {
    XF_SENDING = 1,     // the partner is the receiver
    XF_SCATTERED = 2,   // the data has gaps, and must be packed
    XF_SHARED = 4,      // the call may have been held up by any of several partners, which get equal parts of it
    XF_READY = 8,       // it cannot have waited
    XF_UNREADY = 16,    // it did nothing else, being a poll that failed
    XF_NO_MESSAGE = 32, // its requests were of other sorts
    XF_COLLECTIVE = 64,
    XF_ASLEEP = 128, // its ticks are of sleeps between polls, and so are not the call's
};

enum xf_exchange_value {
    XF_EXCHANGE_CALLS, // those that were timed
    XF_EXCHANGE_TICKS,
    // Its weight in the time of the calls that were not: the ticks of their samples, or for polls their number.
    XF_EXCHANGE_UNTIMED,
    // The shortest call, and the totals of those that took about as little.
    XF_LEAST_TICKS,
    XF_QUICK_CALLS,
    XF_QUICK_TICKS,
    XF_QUICK_BYTES,
    XF_EXCHANGE_VALUES,
};
