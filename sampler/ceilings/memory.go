package ceilings

import (
	"math/bits"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"pat/internal/experiment"
)

const (
	lineBytes = 64
	pageBytes = 4096
	// A trial is a sweep of so many bytes of each array, or so many single loads.
	sweepBytes, loads = 512 << 10, 2048
)

// sweep goes over arrays some times: a = b + s*c, or only loads of b and c. The bytes of each are a multiple of sweepStep.
type sweep func(a, b, c unsafe.Pointer, bytes, times int)

const sweepStep = 4 * lineBytes

// arena is memory that one core has touched first, and so has near it. Its pages are of the size that a program would get.
type arena struct {
	mapping []byte
	words   []float64
}

// newArena stops short of the bytes if they cannot be touched by the end.
func newArena(bytes int, end time.Time) (*arena, error) {
	mapping, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	const step = 1 << 20
	touched := 0
	for touched == 0 || touched < bytes && time.Now().Before(end) {
		piece := mapping[touched:min(touched+step, bytes)]
		_ = unix.Madvise(piece, unix.MADV_POPULATE_WRITE) // it is only quicker than the faults, and needs Linux 5.14
		fill(unsafe.Slice((*float64)(unsafe.Pointer(&piece[0])), len(piece)/8))
		touched += len(piece)
	}
	return &arena{mapping, unsafe.Slice((*float64)(unsafe.Pointer(&mapping[0])), touched/8)}, nil
}

// filling is not 0, whose stores some CPUs skip.
const filling = 1.5

func fill(words []float64) {
	words[0] = filling
	for done := 1; done < len(words); done *= 2 {
		copy(words[done:], words[:done])
	}
}

func (a *arena) size() int { return 8 * len(a.words) }

func (a *arena) at(offset int) unsafe.Pointer { return unsafe.Pointer(&a.words[offset/8]) }

func (a *arena) free() { _ = unix.Munmap(a.mapping) } // it is mapped

// sweeping returns a trial, in bytes, of a sweep that uses so many arrays within the first bytes. Each goes on from the last.
func (a *arena) sweeping(kernel sweep, arrays, bytes int) trial {
	// The arrays start at different places in a page, since a load waits for a store whose address ends in the same bits.
	const stagger = sweepStep
	apart := max(min(bytes, a.size())/arrays/pageBytes, 1)*pageBytes - stagger
	length, offset := min(apart, sweepBytes), 0
	times := sweepBytes / length
	return func() int {
		now := min(length, apart-offset)
		kernel(a.at(offset), a.at((arrays-2)*apart+offset), a.at((arrays-1)*apart+offset), now, times)
		if offset += now; apart-offset < length/2 {
			offset = 0
		}
		return arrays * now * times
	}
}

// chasing links the lines of the first bytes in one ring, in an order that no prefetcher follows.
// It returns a trial, in loads, which goes on from the last.
func (a *arena) chasing(bytes int) trial {
	lines := uint64(bytes / lineBytes)
	mask := uint64(1)<<bits.Len64(lines-1) - 1
	for line := range lines {
		// The generator visits each number within the mask once, and its high bits are folded into the low, which repeat.
		half := (bits.Len64(mask) + 1) / 2
		next := line ^ line>>half
		for {
			next = (next*multiplier + 1) & mask
			if next^next>>half < lines {
				break
			}
		}
		*(*uintptr)(a.at(int(line) * lineBytes)) = uintptr(a.at(int(next^next>>half) * lineBytes))
	}
	place := a.at(0)
	return func() int {
		p := place
		for range loads {
			p = *(*unsafe.Pointer)(p)
		}
		place = p
		return loads
	}
}

// unlink undoes chasing, whose links would be denormal numbers, which are slow.
func (a *arena) unlink(bytes int) {
	for line := range bytes / lineBytes {
		a.words[line*lineBytes/8] = filling
	}
}

// scattering returns a trial of loads of random lines, none of which needs another.
func (a *arena) scattering(bytes int) trial {
	var count, sum uint64
	return func() int {
		start, lines, x, total := a.at(0), uint64(bytes/lineBytes), count, sum
		for range loads {
			x += multiplier
			line, _ := bits.Mul64(x*x, lines)
			total += *(*uint64)(unsafe.Add(start, line*lineBytes))
		}
		count, sum = x, total
		return loads
	}
}

// warm runs a trial until it has done some units, to push out of the caches what was there.
func warm(run trial, units int, end time.Time) trial {
	for done := run(); done < units && time.Now().Before(end); {
		done += run()
	}
	return run
}

// measureCache fills in the figures of one core, on a working set of so many bytes. The cache before holds some bytes.
func measureCache(level *experiment.MemoryLevel, a *arena, k kernels, bytes, before int, end time.Time) {
	const trials = 200
	bytes = min(bytes, a.size()/2)
	level.Bandwidth = gigabytes(a.sweeping(k.triad, 3, bytes), 2*bytes, trials, part(0.3, end))
	level.Read = gigabytes(a.sweeping(k.read, 2, bytes), 2*bytes, trials, part(0.3, end))
	level.Scattered = 1e9 * typical(warm(a.scattering(bytes), 4*bytes/lineBytes, part(0.1, end)), trials, part(0.2, end))

	// A lap of the ring is so slow that other cores would push it out of a shared cache. So each trial follows a quick
	// reading of the ring, and then of enough else to clear the cache before.
	chase, seconds := a.chasing(bytes), []float64{}
	defer a.unlink(bytes)
	for len(seconds) == 0 || len(seconds) < trials/2 && time.Now().Before(end) {
		k.read(nil, a.at(0), a.at(0), (bytes+min(2*before, bytes))/sweepStep*sweepStep, 1)
		seconds = append(seconds, fastest(chase, 1, end))
	}
	slices.Sort(seconds)
	level.Latency = 1e9 * seconds[len(seconds)/luckiest]
}

// measureMemory does the same for memory, on the whole arena. Single loads take only some bytes of it, since a ring is slow to make.
func measureMemory(level *experiment.MemoryLevel, a *arena, k kernels, forLoads int, end time.Time) {
	const trials = 2000
	bytes := a.size()
	level.Bandwidth = gigabytes(a.sweeping(k.triad, 3, bytes), bytes, trials, part(0.35, end))
	level.Read = gigabytes(a.sweeping(k.read, 2, bytes), bytes, trials, part(0.3, end))
	bytes = min(bytes, forLoads)
	level.Scattered = 1e9 * typical(a.scattering(bytes), trials/2, part(0.2, end))
	defer a.unlink(bytes)
	level.Latency = 1e9 * typical(a.chasing(bytes), trials/10, part(0.7, end))
}

// gigabytes gives the rate a second of a sweep, after some bytes that settle the caches.
func gigabytes(run trial, settling, trials int, end time.Time) float64 {
	return 1e-9 / typical(warm(run, settling, part(0.5, end)), trials, end)
}
