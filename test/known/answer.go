package known

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Lap is a stretch of one thread's life, by the program's own clocks.
type Lap struct {
	Process, Thread     int
	Wall, CPU, Runnable time.Duration
	Sleeps              int
	// Paths are where it was spent, in shares that are not known. There are none for the gaps between what was planted.
	Paths []Path
	// Cause is empty unless the lap is a wait.
	Cause Cause
	// Holder is the function that held the mutex, in a wait for one.
	Holder string
	// IsEdge is set at the start and the end of a thread, of which a profiler sees only a part.
	IsEdge bool
}

// Blocked is the time in which the thread neither ran nor waited for a core.
func (l Lap) Blocked() time.Duration { return max(l.Wall-l.CPU-l.Runnable, 0) }

// Asleep is Blocked, but for a lap that never slept: a hypervisor took that one's time.
func (l Lap) Asleep() time.Duration { return l.Blocked() * time.Duration(min(l.Sleeps, 1)) }

// Answer reads what a run printed. The program's one argument is the monotonic clock before it, and end is that clock after it.
// The laps of the first process come first, and the very first is of its first thread.
func (p *Program) Answer(output string, end time.Duration) (laps []Lap, err error) {
	counts, gone, first := map[int64]int{}, map[int]time.Duration{}, 0
	var exits []Lap
	for line := range strings.Lines(output) {
		var kind string
		var at int64
		var lap Lap
		if _, err := fmt.Sscan(line, &kind, &lap.Process, &lap.Thread, &at, &lap.Wall, &lap.CPU, &lap.Runnable, &lap.Sleeps); err != nil {
			return nil, fmt.Errorf("the program printed %q: %w", line, err)
		}
		if place := p.places[at]; place != nil {
			lap.Paths, lap.Cause, lap.Holder = place.paths, place.cause, place.holder
		} else if at != 0 {
			return nil, fmt.Errorf("the program came to a place that is not on its walk: %q", line)
		}
		switch lap.IsEdge = kind != "lap"; kind {
		case "gone":
			gone[lap.Thread] = lap.Wall
		case "exit":
			if exits = append(exits, lap); at == firstPlace {
				first, gone[lap.Thread] = lap.Thread, end
			}
		default:
			counts[at]++
			laps = append(laps, lap)
		}
	}
	for at, place := range p.places {
		if counts[at] != place.laps {
			return nil, fmt.Errorf("the program made %d laps in %v, and not %d", counts[at], place.paths[0], place.laps)
		}
	}
	for _, exit := range exits {
		laps = append(laps, Lap{Process: exit.Process, Thread: exit.Thread, Wall: gone[exit.Thread] - exit.Wall, Paths: exit.Paths, IsEdge: true})
	}
	others := slices.DeleteFunc(slices.Clone(laps), func(l Lap) bool { return l.Process == first })
	return append(slices.DeleteFunc(laps, func(l Lap) bool { return l.Process != first }), others...), nil
}
