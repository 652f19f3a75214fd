package perf

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"pat/sampler/remote"
	"pat/sampler/xf"
)

var order = binary.NativeEndian

const headerSize = 8

// record is something that a thread did.
type record struct {
	kind     uint32 // such as PERF_RECORD_SAMPLE; PERF_RECORD_COMM is an exec
	time     time.Duration
	pid, tid int

	parent    int // of a fork
	mapping   remote.Mapping
	registers remote.Registers
	stack     []byte
	lost      uint64
}

// ReadAt reads the copy of the stack at the addresses that it had.
func (r *record) ReadAt(data []byte, address int64) (int, error) {
	offset := uint64(address) - r.registers.StackPointer()
	if offset >= uint64(len(r.stack)) || copy(data, r.stack[offset:]) < len(data) {
		return 0, io.EOF
	}
	return len(data), nil
}

// parse reads the layouts of perf_event_open(2), for the fields that newEvents asks for. It returns nil for what is of no use.
func parse(raw []byte) *record {
	r := &record{kind: order.Uint32(raw)}
	body := raw[headerSize:]
	half := func(index int) int { return int(order.Uint32(body[4*index:])) }
	word := func(index int) uint64 { return order.Uint64(body[8*index:]) }
	words := len(body) / 8
	if words < 2 {
		return nil
	}
	r.pid, r.tid, r.time = half(0), half(1), time.Duration(word(words-1))
	switch r.kind {
	case unix.PERF_RECORD_SAMPLE:
		const stackSize = 3 + len(r.registers) // the word that says how much room follows
		if r.time = time.Duration(word(1)); words <= stackSize || word(2) != unix.PERF_SAMPLE_REGS_ABI_64 {
			return nil
		}
		var registers [len(r.registers)]uint64
		for i := range registers {
			registers[i] = word(3 + i)
		}
		r.registers = remote.FromPerf(registers)
		if room := word(stackSize); room > 0 && room/8 < uint64(words-stackSize-1) {
			r.stack = slices.Clone(body[8*(stackSize+1):][:min(word(stackSize+1+int(room/8)), room)])
		}
	case unix.PERF_RECORD_MMAP2:
		if words < 8 {
			return nil
		}
		path, _, _ := bytes.Cut(body[8*8:], []byte{0})
		r.mapping = remote.Mapping{Start: word(1), End: word(1) + word(2), Offset: word(3), Inode: word(5), Path: string(path)}
	case unix.PERF_RECORD_COMM:
		if order.Uint16(raw[4:])&unix.PERF_RECORD_MISC_COMM_EXEC == 0 {
			return nil
		}
	case unix.PERF_RECORD_FORK, unix.PERF_RECORD_EXIT:
		r.parent, r.tid = half(1), half(2)
	case unix.PERF_RECORD_LOST:
		r.lost = word(1)
	default:
		return nil
	}
	return r
}

func now() time.Duration { return time.Duration(xf.Now()) }

// pump empties the rings, in the order of time, until stop is closed. It does nothing slow, since a full ring drops samples.
func (e *events) pump(batches chan<- []*record, stop <-chan struct{}) {
	defer close(batches)
	ticker := time.NewTicker(min(20*time.Millisecond, max(time.Millisecond, 4*time.Duration(e.attributes.Sample))))
	defer ticker.Stop()
	var held []*record
	for isLast := false; !isLast; {
		select {
		case <-ticker.C:
		case <-stop:
			e.command(unix.PERF_EVENT_IOC_DISABLE)
			isLast = true
		}
		// What comes during this pass may follow something in a ring that was passed already, so it waits for the next.
		start := now()
		for _, r := range e.rings {
			r.drain(func(raw []byte) {
				if parsed := parse(raw); parsed != nil {
					held = append(held, parsed)
				}
			})
		}
		slices.SortStableFunc(held, func(a, b *record) int { return int(a.time - b.time) })
		ready := slices.IndexFunc(held, func(r *record) bool { return r.time > start })
		if ready < 0 || isLast {
			ready = len(held)
		}
		batches <- held[:ready]
		held = slices.Clone(held[ready:])
	}
}
