// Package perf samples processes from outside, through perf_event_open, and writes raw files as the runtime would.
package perf

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"pat/internal/proc"
	"pat/sampler/remote"
	"pat/sampler/xf"
)

// Options says how a session samples, and what its raw files say of the run.
type Options struct {
	Interval time.Duration
	Callers  int
	Counts   bool // count what events the CPU can, too
	PEs      int
	Settings []string // NAME=value
}

// Session is the sampling of some processes. Call Attach and Start, or AwaitChild; then Run, Save and Close.
type Session struct {
	Options
	Notes []string // clauses for the report

	events   *events
	batches  chan []*record
	stopPump chan struct{}
	cpus     []int
	counters []counter
	modules  remote.Modules
	all      []*process
	running  map[int]*process
	launched *process // what the next exec of an unknown process starts from
	leaders  map[int]*process
	names    int
	end      time.Duration
	lost     uint64
}

// NewSession says why not, where sampling is denied.
func NewSession(options Options) (*Session, error) {
	e, err := newEvents(options.Interval)
	if err != nil {
		return nil, err
	}
	s := &Session{Options: options, events: e, cpus: onlineCPUs(), running: map[int]*process{}, leaders: map[int]*process{}}
	if options.Counts {
		s.counters = existingCounters()
	}
	if e.isUserOnly() {
		s.Notes = append(s.Notes, "time in the kernel was not sampled, which takes kernel.perf_event_paranoid=1")
	}
	return s, nil
}

// Close ends the sampling.
func (s *Session) Close() {
	s.events.close()
	s.modules.Close()
}

// Attach adds a process that is running. Its errors are clauses about the process. A leader stands for its PE in reports.
func (s *Session) Attach(pid, pe int, mayLead bool) error {
	if mappings, err := remote.Mappings(pid); errors.Is(err, os.ErrPermission) {
		return denial(pid)
	} else if len(mappings) == 0 { // or it is one of the kernel's
		return remote.ErrEnded
	}
	p := &process{pid: pid, pe: pe, live: map[int]*thread{}, arguments: argumentsOf(pid)}
	for _, id := range remote.ThreadIDs(pid) {
		err := s.events.follow(id, s.cpus)
		if err == nil {
			err = s.events.count(p.thread(id, 0), s.counters)
		}
		if errors.Is(err, os.ErrPermission) {
			return denial(pid)
		} else if err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	if len(p.threads) == 0 {
		return remote.ErrEnded
	}
	s.add(p, mayLead)
	return nil
}

// ErrDenied is within the error for a process that this user may not look into.
var ErrDenied = errors.New("permission is denied")

func denial(pid int) error {
	if why := remote.Foreign(pid); why != nil {
		return fmt.Errorf("%w: %w", ErrDenied, why)
	}
	return fmt.Errorf("%w by a security policy, or because it has more privileges than this process", ErrDenied)
}

func (s *Session) add(p *process, mayLead bool) {
	p.status = xf.UnknownStatus
	s.all, s.running[p.pid] = append(s.all, p), p
	if mayLead && s.leaders[p.pe] == nil {
		s.leaders[p.pe] = p
	}
}

// AwaitChild adds the next program that the calling thread starts, from its first instruction.
// The goroutine must be locked to its thread.
func (s *Session) AwaitChild(pe int, arguments []string) error {
	s.events.attributes.Bits |= unix.PerfBitEnableOnExec
	s.launched = &process{pe: pe, arguments: arguments}
	return s.events.follow(unix.Gettid(), s.cpus)
}

// Ended tells how the program of AwaitChild ended.
func (s *Session) Ended(pid int, status unix.WaitStatus, highWater uint64) {
	for _, p := range slices.Backward(s.all) {
		if p.pid == pid {
			p.status, p.isKilled, p.highWater = status.ExitStatus(), status.Signaled(), max(p.highWater, highWater)
			return
		}
	}
}

// Run samples until stop is closed, or all has ended. It calls save now and then, so that a kill loses little.
func (s *Session) Run(stop <-chan struct{}, save func()) {
	const measurePeriod, savePeriod = 250 * time.Millisecond, 5 * time.Second
	if s.launched != nil {
		s.startPump()
	}
	finish := func() {
		if s.end == 0 {
			s.end = now()
			close(s.stopPump)
		}
	}
	for measured, saved := now(), now(); ; {
		select {
		case <-stop:
			stop = nil
			finish()
		case batch, isOpen := <-s.batches:
			if !isOpen {
				s.measure()
				return
			}
			for _, r := range batch {
				s.take(r)
			}
			switch {
			case s.end != 0:
			case s.launched == nil && len(s.running) == 0:
				finish()
			case now()-measured > measurePeriod: // the kernel's totals go with a process's end
				s.measure()
				measured = now()
			case now()-saved > savePeriod:
				save()
				saved = now()
			}
		}
	}
}

func (s *Session) startPump() {
	const mostBatchesWaiting = 256
	s.batches, s.stopPump = make(chan []*record, mostBatchesWaiting), make(chan struct{})
	go s.events.pump(s.batches, s.stopPump)
}

// Start begins to sample what was attached. Mappings are read after the events are enabled, so that none falls between.
func (s *Session) Start() {
	s.startPump()
	s.events.command(unix.PERF_EVENT_IOC_ENABLE)
	start := now()
	for _, p := range s.all {
		p.start = start
		for _, t := range p.threads {
			t.start = start
		}
		p.measure(true)
		mappings, _ := remote.Mappings(p.pid)
		p.space = s.modules.NewSpace(p.pid, mappings...)
		program := proc.Read(p.pid, procfs.Proc.Executable)
		if at := slices.IndexFunc(mappings, func(m remote.Mapping) bool { return m.Path == program }); at >= 0 {
			p.executable = p.space.Locate(mappings[at].Start).Module
		} else if len(mappings) == 0 {
			s.retire(p, start)
		}
	}
}

func (s *Session) measure() {
	for _, p := range s.all {
		// The program of AwaitChild can be read until it is waited for.
		if p.end == 0 && (p.samples > 0 || s.leaders[p.pe] == p) || s.launched != nil && p.pid == s.launched.pid && p.isLast(s.all) {
			p.measure(false)
		}
	}
}

func (p *process) isLast(all []*process) bool {
	return !slices.ContainsFunc(all, func(other *process) bool { return other.pid == p.pid && other.start > p.start })
}

func (s *Session) take(r *record) {
	p := s.running[r.pid]
	switch {
	case r.kind == unix.PERF_RECORD_LOST:
		s.lost += r.lost
	case r.kind == unix.PERF_RECORD_FORK && r.pid != r.parent:
		if parent := s.running[r.parent]; parent != nil {
			s.begin(r, parent, parent.space.Fork(r.pid)).executable = parent.executable
		}
	case r.kind == unix.PERF_RECORD_COMM && p != nil:
		s.retire(p, r.time)
		next := s.begin(r, p, s.modules.NewSpace(r.pid))
		next.arguments = argumentsOf(r.pid)
		next.measure(true)
	case r.kind == unix.PERF_RECORD_COMM && s.launched != nil && s.launched.pid == 0:
		s.launched.pid = r.pid
		s.leaders[s.launched.pe] = s.begin(r, s.launched, s.modules.NewSpace(r.pid))
	case p == nil:
	case r.kind == unix.PERF_RECORD_SAMPLE:
		p.addSample(r, min(s.Callers+1, mostFrames))
	case r.kind == unix.PERF_RECORD_MMAP2:
		// An exec maps the executable first.
		if p.space.Map(r.mapping); p.executable == nil && strings.HasPrefix(r.mapping.Path, "/") {
			p.executable = p.space.Locate(r.mapping.Start).Module
		}
	case r.kind == unix.PERF_RECORD_FORK:
		p.thread(r.tid, r.time)
	case r.kind == unix.PERF_RECORD_EXIT:
		if t := p.live[r.tid]; t != nil {
			t.end = r.time
		}
		if delete(p.live, r.tid); len(p.live) == 0 {
			s.retire(p, r.time)
		}
	}
}

func (s *Session) begin(r *record, from *process, space *remote.Space) *process {
	p := &process{pid: r.pid, pe: from.pe, space: space, arguments: from.arguments, start: r.time, live: map[int]*thread{}}
	p.thread(r.tid, r.time)
	s.add(p, false)
	return p
}

// retire forgets a process that has nothing to show, so that a script may start any number.
func (s *Session) retire(p *process, at time.Duration) {
	p.end, p.space = at, nil
	for t := range maps.Values(p.live) {
		t.end = at
	}
	delete(s.running, p.pid)
	if p.samples == 0 && s.leaders[p.pe] != p && len(p.threads[0].counters) == 0 {
		s.all = slices.DeleteFunc(slices.Clone(s.all), func(other *process) bool { return other == p })
	}
}
