package driver

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// SpareMemory keeps a large heap from growing to twice what is in use, as Go would let it. A collection costs only as much as
// the memory with pointers, and a large experiment is mostly numbers. Small heaps, and users who set GOGC, are left alone.
func SpareMemory() {
	if os.Getenv("GOGC") == "" {
		afterCollection(struct{}{})
	}
}

func afterCollection(struct{}) {
	const leastSlack = 32 << 20
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live, withPointers := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	debug.SetGCPercent(int(min(100, 100*max(leastSlack, live/4, withPointers/3)/max(live, 1))))
	runtime.AddCleanup(new(*int), afterCollection, struct{}{}) // garbage at once, so the next collection calls again
}
