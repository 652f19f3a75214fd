package xf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"pat/internal/proc"

	"golang.org/x/sys/unix"
)

// IsAlive says whether the process runs on this host. A later one may have been given its pid.
func (f *File) IsAlive() bool {
	if host, _ := os.Hostname(); host != f.Text(TextHost) {
		return false
	}
	stat := proc.Stat(int(f.PID))
	var uptime unix.Timespec
	if !proc.IsRunning(stat) || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return false
	}
	started := time.Now().Add(time.Duration(stat.Starttime)*proc.Tick - time.Duration(uptime.Nano()))
	return started.Before(time.Unix(0, int64(f.StartUnixNs)).Add(time.Second))
}

// Live is the raw file of a running process, mapped so that it can be controlled.
type Live struct {
	*content
	data []byte
}

// OpenLive maps as much as the file holds now.
func OpenLive(path string) (*Live, error) {
	c, err := openContent(path, os.O_RDWR|unix.O_NOFOLLOW)
	if err != nil {
		return nil, err
	}
	if c.size < PageSize {
		return nil, errors.Join(errForeign, c.file.Close())
	}
	l := &Live{content: c}
	if l.data, err = unix.Mmap(-1, 0, int(min(c.size, maxSize)), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); err != nil {
		return nil, errors.Join(err, c.file.Close())
	}
	if err := c.each(0, int64(len(l.data)), func(done, offset, size int64) error {
		_, err := unix.MmapPtr(int(c.file.Fd()), offset, unsafe.Pointer(&l.data[done]), uintptr(size),
			unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
		return err
	}); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close unmaps the file.
func (l *Live) Close() error { return errors.Join(unix.Munmap(l.data), l.file.Close()) }

func (l *Live) header() *Header {
	header, _ := split[Header](l.data)
	return header
}

// Post adds a command to those of a rank, whose first file this must be, and returns their number.
func (l *Live) Post(command Control) uint64 {
	// Not every file system has locks. Without them, of two commands in the same instant one may be lost.
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_EX)
	defer unix.Flock(int(l.file.Fd()), unix.LOCK_UN)
	commands, now := &l.header().Commands, Now()
	count := atomic.LoadUint64(&commands.Count)
	atomic.StoreUint64(&commands.Latest[count%uint64(len(commands.Latest))], now-now%uint64(controls)+uint64(command))
	atomic.StoreUint64(&commands.Count, count+1)
	return count + 1
}

// Sign leaves word for other nodes that a launch of pat-ctl has been on this one.
func (l *Live) Sign(visitor uint64) { atomic.StoreUint64(&l.header().Commands.Visitor, visitor) }

// Obeyed is how many of its rank's commands the process has followed.
func (l *Live) Obeyed() uint64 { return atomic.LoadUint64(&l.header().ControlState.Obeyed) }

// MarkSlots does what mark_slots in the runtime does, for a process that is blocked. Its probes may count
// for a while after it wakes, before the runtime has a chance to.
func (l *Live) MarkSlots(isClosed bool) error {
	f, err := new(Reader).parse(l.content, int64(len(l.data)))
	if err != nil {
		return err
	}
	live := parser{File: &File{}}
	for _, slots := range f.Slots {
		live.readRecord(typeSlots, l.data[int(slots.id)*8:][:slots.Record.size()], slots.id, 0)
	}
	for _, slots := range live.Slots {
		for i := range slots.callBaselines {
			slots.callBaselines[i].turn(slots.Calls[i].Calls(), isClosed)
		}
		for i := range slots.loopBaselines {
			slots.loopBaselines[i].turn(&slots.Loops[i], isClosed)
		}
	}
	return nil
}

func (m *baseline) turn(total int64, isClosed bool) bool {
	before := *m
	if before.isClosed() == isClosed {
		return false
	}
	*m = baseline(total-int64(before>>1))<<1 | (before&1 ^ 1)
	return true
}

func (m *loopBaselines) turn(loop *LoopSlot, isClosed bool) {
	if !m.Hits.turn(loop.Hits.Calls()-int64(min(loop.Frame, 1)), isClosed) {
		return
	}
	m.Trips.turn(int64(loop.Trips), isClosed)
	if isClosed {
		m.Most, m.NotLeast = loop.Most, loop.NotLeast
	} else {
		loop.Most, loop.NotLeast = m.Most, m.NotLeast
	}
}

// LocalFile returns the node-local file that the process mapped in place of this one, or "". Commands open,
// change and remove that file, so it must have a name that the runtime's backing.c would give it.
func (f *File) LocalFile() string {
	path := f.Text(TextLocalFile)
	name, isOfJob := strings.CutPrefix(filepath.Base(path), fmt.Sprintf("pat-%x-", f.Job))
	if !isOfJob || !filepath.IsAbs(path) || !strings.HasPrefix(name, "pe.") {
		return ""
	}
	return path
}
