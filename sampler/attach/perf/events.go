// The kernel hands an event on to new threads and children only if the event is tied to one CPU. So each thread
// gets an event for each CPU, and all the events of a CPU write to one ring. A sample holds the thread's registers
// and the top of its stack, which are unwound here, so the program needs no frame pointers.

package perf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"pat/internal/proc"
	"pat/internal/text"
	"pat/sampler/remote"
)

const stackBytes = 32 << 10

// events is the sampling events of some threads.
type events struct {
	attributes unix.PerfEventAttr
	rings      map[int]*ring // by CPU
	files      []int
}

// newEvents finds what the kernel allows. The events start disabled.
func newEvents(interval time.Duration) (*events, error) {
	const mmap2, commExec, useClockID = 1 << 23, 1 << 24, 1 << 25
	e := &events{rings: map[int]*ring{}, attributes: unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample:           uint64(interval),
		Sample_type:      unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER,
		Sample_regs_user: remote.PerfRegisters, Sample_stack_user: stackBytes, Clockid: unix.CLOCK_MONOTONIC,
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitExcludeHv | unix.PerfBitSampleIDAll |
			unix.PerfBitMmap | mmap2 | unix.PerfBitComm | commExec | unix.PerfBitTask | useClockID,
	}}
	err := try(e.attributes)
	if errors.Is(err, os.ErrPermission) {
		e.attributes.Bits |= unix.PerfBitExcludeKernel
		err = try(e.attributes)
	}
	if err == nil {
		return e, nil
	}
	level, _ := strconv.Atoi(proc.Sysctl("kernel.perf_event_paranoid"))
	switch {
	case errors.Is(err, os.ErrPermission) && level > 2:
		return nil, fmt.Errorf("perf_event_open is denied, since kernel.perf_event_paranoid is %d; ask for it to be set to 2", level)
	case errors.Is(err, os.ErrPermission):
		return nil, errors.New("perf_event_open is denied by a security policy; in a container, allow it with --cap-add PERFMON")
	}
	return nil, fmt.Errorf("this kernel cannot sample from outside: perf_event_open says: %w", err)
}

func try(attributes unix.PerfEventAttr) error {
	file, err := unix.PerfEventOpen(&attributes, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err == nil {
		err = unix.Close(file)
	}
	return err
}

func (e *events) isUserOnly() bool { return e.attributes.Bits&unix.PerfBitExcludeKernel != 0 }

func onlineCPUs() (cpus []int) {
	list, _ := os.ReadFile("/sys/devices/system/cpu/online")
	for _, span := range text.ReadRanges(cmp.Or(string(list), "0")) {
		for cpu := span.First; cpu <= span.Last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// follow samples a thread, and all that it starts from now on.
func (e *events) follow(thread int, cpus []int) error {
	for _, cpu := range cpus {
		file, err := unix.PerfEventOpen(&e.attributes, thread, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.EMFILE) {
			return errors.New("it takes a descriptor for each thread on each CPU, and there are no more; raise ulimit -n")
		} else if err != nil {
			return err
		}
		e.files = append(e.files, file)
		if r := e.rings[cpu]; r != nil {
			err = unix.IoctlSetInt(file, unix.PERF_EVENT_IOC_SET_OUTPUT, r.file)
		} else if r, err = newRing(file, len(cpus)); err == nil {
			e.rings[cpu] = r
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// command gives all the events an order, such as PERF_EVENT_IOC_ENABLE.
func (e *events) command(order uint) {
	for _, file := range e.files {
		_ = unix.IoctlSetInt(file, order, 0) // it cannot fail for an open event
	}
}

func (e *events) close() {
	for _, r := range e.rings {
		_ = unix.Munmap(r.memory)
	}
	for _, file := range e.files {
		_ = unix.Close(file)
	}
}

// ring is the buffer of one CPU.
type ring struct {
	file   int
	memory []byte
}

// A user may lock 512 KiB a CPU for this, and RLIMIT_MEMLOCK besides.
func newRing(file, cpus int) (*ring, error) {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)
	size := 512 << 10
	for size < 4<<20 && uint64(2*size*cpus) <= limit.Cur {
		size *= 2
	}
	for ; size >= 4*stackBytes; size /= 2 {
		if memory, err := unix.Mmap(file, 0, unix.Getpagesize()+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			return &ring{file, memory}, nil
		}
	}
	return nil, errors.New("there is no locked memory left for the samples; raise ulimit -l or kernel.perf_event_mlock_kb")
}

// drain visits each new record. The bytes are valid only during the visit.
func (r *ring) drain(visit func(record []byte)) {
	control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0])), r.memory[unix.Getpagesize():]
	head := atomic.LoadUint64(&control.Data_head)
	for tail := control.Data_tail; tail < head; {
		at := int(tail % uint64(len(data)))
		size := max(int(order.Uint16(data[at+6:])), headerSize)
		if over := at + size - len(data); over > 0 {
			visit(append(data[at:len(data):len(data)], data[:over]...))
		} else {
			visit(data[at : at+size])
		}
		tail += uint64(size)
		atomic.StoreUint64(&control.Data_tail, tail)
	}
}
