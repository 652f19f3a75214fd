package perf

import (
	"testing"

	"golang.org/x/sys/unix"
)

func recordOf(kind uint32, words ...uint64) []byte {
	raw := order.AppendUint32(order.AppendUint32(nil, kind), 0)
	for _, word := range words {
		raw = order.AppendUint64(raw, word)
	}
	return raw
}

func sampleOf(room, used uint64) []byte {
	words := append([]uint64{2<<32 | 1, 99, unix.PERF_SAMPLE_REGS_ABI_64}, make([]uint64, len(record{}.registers))...)
	return recordOf(unix.PERF_RECORD_SAMPLE, append(words, room, 0xa, 0xb, used)...)
}

func TestASampleKeepsTheStackThatWasInUse(t *testing.T) {
	if r := parse(sampleOf(16, 8)); r.pid != 1 || r.tid != 2 || r.time != 99 || len(r.stack) != 8 || r.stack[0] != 0xa {
		t.Errorf("got %+v", r)
	}
}

func FuzzRecord(f *testing.F) {
	for _, raw := range [][]byte{
		sampleOf(16, 16), sampleOf(16, 1<<40), sampleOf(1<<63, 0), recordOf(unix.PERF_RECORD_SAMPLE, 1, 2),
		recordOf(unix.PERF_RECORD_MMAP2, 1, 2, 3), recordOf(unix.PERF_RECORD_MMAP2, 1, 2, 3, 4, 5, 6, 7, 8, '/', 1, 2),
		recordOf(unix.PERF_RECORD_FORK, 1, 2), recordOf(unix.PERF_RECORD_COMM, 1, 2), recordOf(unix.PERF_RECORD_LOST, 1, 2),
	} {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if len(raw) < headerSize { // drain gives none
			return
		}
		if r := parse(raw[:len(raw):len(raw)]); r != nil && len(r.stack) > len(raw) {
			t.Errorf("%d bytes hold a stack of %d", len(raw), len(r.stack))
		}
	})
}
