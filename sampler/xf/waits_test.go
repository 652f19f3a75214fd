package xf

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pat/internal/testkit"
)

func TestWaitsAgreeWithTheRuntime(t *testing.T) {
	var header []byte
	for _, name := range []string{"xf.h", "xf_waits.h", "xf_exchanges.h"} {
		header = append(header, testkit.Must(os.ReadFile("../runtime/store/"+name))...)
	}
	for name, value := range map[string]any{
		"WAITS": Waits, "WAIT": KindWait, "HOLDER": KindHolder, "PLACE": KindPlace,
		"CAUSE_UNKNOWN": CauseUnknown, "CAUSE_CORE": CauseCore, "CAUSE_FAULT": CauseFault, "CAUSE_SLEEP": CauseSleep,
		"CAUSE_LOCK": CauseLock, "CAUSE_CONDITION": CauseCondition, "CAUSE_FUTEX": CauseFutex, "CAUSE_BARRIER": CauseBarrier,
		"CAUSE_JOIN": CauseJoin, "CAUSE_CHILD": CauseChild, "CAUSE_FILE": CauseFile, "CAUSE_PIPE": CausePipe,
		"CAUSE_SOCKET": CauseSocket, "CAUSE_POLL": CausePoll,
		"WAIT_CAUSE": WaitCause, "WAIT_GROUP": WaitGroup, "WAIT_NS": WaitNs, "WAIT_SLEEPS": WaitSleeps,
		"WAIT_PREEMPTIONS": WaitPreemptions, "WAIT_TICKS": WaitTicks, "WAIT_SINCE": WaitSince,
		"EXCHANGE": KindExchange, "SENDING": ExchangeSending, "SCATTERED": ExchangeScattered, "SHARED": ExchangeShared,
		"READY": ExchangeReady, "UNREADY": ExchangeUnready, "NO_MESSAGE": ExchangeNoMessage, "COLLECTIVE": ExchangeCollective,
		"ASLEEP":         ExchangeAsleep,
		"EXCHANGE_CALLS": ExchangeCalls, "EXCHANGE_TICKS": ExchangeTicks, "EXCHANGE_UNTIMED": ExchangeUntimed,
		"LATENCY_TICKS": LatencyTicks, "LEAST_TICKS": LeastTicks, "QUICK_CALLS": QuickCalls, "QUICK_TICKS": QuickTicks, "QUICK_BYTES": QuickBytes,
	} {
		header = fmt.Appendf(header, "_Static_assert(XF_%s == %d, %[1]q);\n", name, value)
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "waits.c"), header, 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, folder, "gcc", "-fsyntax-only", "waits.c")
}
