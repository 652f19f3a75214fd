// Package ceilings measures what a node can do, and keeps the answer for each type of node.
//
// It must end on time on any node, however busy. So it works in many short trials and keeps the better ones, each step has
// its share of the time that is left, and a step that runs out does fewer trials. What went against it is kept with the result.
package ceilings

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"pat/internal/arch"
	"pat/internal/experiment"
)

// measure uses the cores of a node, and no others.
func measure(n *node, end time.Time) (*Record, error) {
	// A process that was bound to one core has started with one thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(len(n.cpus) + 1))
	r := &Record{Measured: time.Now().UTC(), NodeCores: n.allCores, CPU: cpuHere()}
	c := &r.Ceilings
	c.Model, c.Cores, c.Levels = r.CPU.Model, len(n.cpus), n.levels()
	start, others := time.Now(), othersTime()
	failure := make(chan error)
	go func() { failure <- r.measureFrom(n, end) }()
	if err := <-failure; err != nil {
		return nil, err
	}
	if busy := (othersTime() - others) / time.Since(start).Seconds(); busy > max(0.25, 0.05*float64(n.allCores)) {
		r.spoil("other work kept %.1f CPUs busy", busy)
	}
	if c.Cores < n.allCores {
		c.Doubts = append(c.Doubts, fmt.Sprintf("only %d of the node's %d cores could be used", c.Cores, n.allCores))
	}
	if !isWhole(c) {
		return nil, errors.New("the node is too busy to measure; try again when it is idle")
	}
	return r, nil
}

// measureFrom runs on the first core.
func (r *Record) measureFrom(n *node, end time.Time) error {
	if err := bind(n.cpus[0]); err != nil {
		return fmt.Errorf("cannot keep to CPU %d: %w; allow sched_setaffinity", n.cpus[0], err)
	}
	c, k, start, ran := &r.Ceilings, kernelsHere(), time.Now(), cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)
	measureCore(c, k, part(0.25, end))
	a, err := newArena(n.workingSet(len(n.caches), 1), part(0.35, end))
	if err != nil {
		return fmt.Errorf("cannot get memory to measure on: %w; raise the job's limit", err)
	}
	defer a.free()
	before := 0
	for i, cache := range n.caches {
		measureCache(&c.Levels[i], a, k, n.workingSet(i, 1), before, part(0.1, end))
		before = cache.bytes
	}
	measureMemory(c.Memory(), a, k, leastBeyondCaches*n.cachedBytes(1), part(0.45, end))
	if waited := 1 - float64(cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)-ran)/float64(time.Since(start)); waited > 0.1 {
		r.spoil("it waited for its core %.0f%% of the time", 100*waited)
	}
	bytes := a.size()
	if len(n.cpus) > 1 {
		bytes = measureTogether(c, n, k, a, end)
	}
	for i := range c.Levels {
		c.Levels[i].AllBandwidth = max(c.Levels[i].AllBandwidth, c.Levels[i].Bandwidth)
	}
	if a.size() < leastBeyondCaches*n.cachedBytes(1) || bytes < leastBeyondCaches*n.cachedBytes(len(n.cpus)) {
		r.spoil("it got only %d MiB of memory, so memory's figures are partly the cache's", max(a.size(), bytes)>>20)
	}
	return nil
}

func (r *Record) spoil(format string, arguments ...any) {
	r.Spoiled, r.Ceilings.Doubts = true, append(r.Ceilings.Doubts, fmt.Sprintf(format, arguments...))
}

// othersTime is the seconds that the node's CPUs have spent on anything but this process, a hypervisor's other guests included.
func othersTime() float64 {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat() // without it, no other work is seen
	all := stat.CPUTotal
	return all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ + all.Steal - cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID).Seconds()
}

// cpuHere describes this CPU as a run on it would.
func cpuHere() experiment.CPU {
	name, _ := modelHere()
	widths := kernelsHere().widths
	return experiment.CPU{Model: name, VectorBits: widths[len(widths)-1].bits, MHz: nominalMHz(), IsArm: arch.Host == arch.Arm64}
}
