package perf

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"pat/internal/arch"
)

// counter is an event that is counted for each thread as a whole, under the name that the runtime gives it.
type counter struct {
	name   string
	kind   uint32
	config uint64
}

func existingCounters() []counter {
	misses := counter{"PAPI_L3_TCM", unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CACHE_MISSES}
	if arch.Host == arch.Arm64 { // there Linux counts the first cache under that name
		misses.kind, misses.config = unix.PERF_TYPE_HW_CACHE, unix.PERF_COUNT_HW_CACHE_LL|unix.PERF_COUNT_HW_CACHE_RESULT_MISS<<16
	}
	return slices.DeleteFunc([]counter{
		{"PAPI_TOT_CYC", unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES},
		{"PAPI_TOT_INS", unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_INSTRUCTIONS},
		misses,
		{"page-faults", unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_PAGE_FAULTS},
	}, func(c counter) bool { return TryCounter(c.kind, c.config) != nil })
}

// TryCounter says why an event cannot be counted here, if it cannot.
func TryCounter(kind uint32, config uint64) error { return try(counter{"", kind, config}.attributes()) }

func (c counter) attributes() unix.PerfEventAttr {
	return unix.PerfEventAttr{
		Type: c.kind, Config: c.config, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
		Bits:        unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
}

// count opens a thread's counters, which take in all that it starts.
func (e *events) count(t *thread, counters []counter) error {
	for _, c := range counters {
		attributes := c.attributes()
		file, err := unix.PerfEventOpen(&attributes, t.id, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if err != nil {
			return err
		}
		e.files, t.counters, t.counts = append(e.files, file), append(t.counters, file), append(t.counts, 0)
	}
	return nil
}

// readCounts says whether any is above zero.
func (t *thread) readCounts() (hasCounts bool) {
	for i, file := range t.counters {
		var data [3 * 8]byte
		if size, _ := unix.Read(file, data[:]); size < len(data) {
			continue
		}
		count, enabled, running := order.Uint64(data[:]), order.Uint64(data[8:]), order.Uint64(data[16:])
		if running > 0 && running < enabled { // it took turns on the CPU's counters
			count, t.countsAreGuessed = uint64(float64(count)*float64(enabled)/float64(running)), true
		}
		t.counts[i], hasCounts = int64(count), hasCounts || count > 0
	}
	return hasCounts
}
