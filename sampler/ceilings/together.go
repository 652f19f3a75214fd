package ceilings

import (
	"slices"
	"sync"
	"time"

	"pat/internal/experiment"
)

// stint is one trial of one core.
type stint struct {
	from, to time.Duration
	bytes    int
}

// measureTogether fills in the bandwidths of all cores, and returns the bytes that they had for memory's.
// The first core has its arena already.
//
// No core waits for another within a level, since on a busy node one is always away. Each notes when it moved how much.
func measureTogether(c *experiment.Ceilings, n *node, k kernels, first *arena, end time.Time) (bytes int) {
	const longest = 60 * time.Millisecond
	arenas := make([]*arena, len(n.cpus))
	touchedBy := part(0.5, end)
	n.onEachCore(func(core int) {
		if arenas[core] = first; core > 0 {
			arenas[core], _ = newArena(n.bytesOfEach(), touchedBy) // a core with none stays out
		}
	})
	for i := range slices.Backward(c.Levels) {
		stints, start := make([][]stint, len(n.cpus)), time.Now()
		length := min(time.Until(end)/time.Duration(i+2), longest)
		if c.Levels[i].Bytes == 0 {
			length = min(time.Until(end)/2, 3*longest)
		}
		n.onEachCore(func(core int) {
			if arenas[core] == nil {
				return
			}
			run := arenas[core].sweeping(k.triad, 3, n.workingSet(i, len(n.cpus)))
			for now := time.Since(start); now < length; {
				s := stint{from: now, bytes: run()}
				now = time.Since(start)
				s.to = now
				stints[core] = append(stints[core], s)
			}
		})
		// Cores that kept missing one another did no better than one.
		c.Levels[i].AllBandwidth = max(jointRate(stints, length), c.Levels[i].Bandwidth)
	}
	var freeing sync.WaitGroup
	for _, a := range arenas {
		if a != nil {
			bytes += min(a.size(), n.bytesOfEach())
		}
		if a != nil && a != first {
			freeing.Go(a.free)
		}
	}
	freeing.Wait()
	return bytes
}

// jointRate returns the GB/s of the best window of time. Those of the first third, while the caches fill, do not count.
func jointRate(stints [][]stint, length time.Duration) float64 {
	const bins, window = 120, 8
	bin := length / bins
	if bin <= 0 {
		return 0
	}
	var moved [bins]float64
	for _, s := range slices.Concat(stints...) {
		for i := s.from / bin; i < bins && i*bin < s.to; i++ {
			moved[i] += float64(s.bytes) * float64(min(s.to, (i+1)*bin)-max(s.from, i*bin)) / float64(s.to-s.from)
		}
	}
	var best float64
	for i := bins / 3; i+window <= bins; i++ {
		var sum float64
		for _, bytes := range moved[i : i+window] {
			sum += bytes
		}
		best = max(best, sum)
	}
	return best / float64(window*bin)
}

// onEachCore runs the work on all cores at once.
func (n *node) onEachCore(work func(core int)) {
	var group sync.WaitGroup
	for core, cpu := range n.cpus {
		group.Go(func() {
			if bind(cpu) == nil {
				work(core)
			}
		})
	}
	group.Wait()
}
