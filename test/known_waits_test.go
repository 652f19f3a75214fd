package test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pat/test/known"
)

// compareWaits checks the tables of time off the CPU, by function and line, and there by cause and by holder.
func (r *knownRun) compareWaits() {
	siteOf := func(path known.Path) string {
		var step known.Step
		for _, s := range path {
			if s.Loop == 0 && s.Function != known.Library {
				step = s
			}
		}
		hosts := functionsOf(path, false)
		return fmt.Sprintf("%s:%d ", hosts[len(hosts)-1], step.Line)
	}
	blocked, idle, held := r.column("blocked", "bl"), r.column("idle", "bi"), r.column("locks", "bh")
	seconds := func(value float64) time.Duration { return time.Duration(value * float64(time.Second)) }

	bounds := r.bounds(offCPU, func(path known.Path) []string { return []string{siteOf(path) + "at all"} })
	for _, row := range slices.Sorted(maps.Keys(bounds)) {
		if row != "" {
			r.within("blocked and idle, the time of "+row+",", seconds(blocked[row]+idle[row]), bounds.of(row))
		}
	}

	// The kernel gives only a thread's total wait for a core, so any of that may be taken from a cause.
	byCause, byHolder := spans{}, spans{}
	for _, lap := range r.laps {
		if lap.Cause == "" || lap.Cause == known.Join {
			continue
		}
		amount := span{max(lap.Asleep()-r.runnable(lap.Thread)-skew, 0), lap.Wall}
		row := siteOf(lap.Paths[0])
		// These count as idle or not, by what the other threads did and by whether a brief child left a record.
		if lap.Cause == known.Child || lap.Cause == known.Semaphore && lap.Thread != r.laps[0].Thread {
			amount.low = 0
		}
		byCause[row+string(lap.Cause)] = byCause[row+string(lap.Cause)].plus(amount)
		if lap.Holder != "" {
			byHolder[row+lap.Holder] = byHolder[row+lap.Holder].plus(amount)
		}
	}
	for row := range blocked {
		if _, cause, _ := strings.Cut(row, " "); !slices.Contains([]string{"", "at all", "core", "page", "unknown"}, cause) &&
			!strings.HasPrefix(row, known.Library) {
			byCause[row] = byCause[row].plus(span{})
		}
	}
	for _, row := range slices.Sorted(maps.Keys(byCause)) {
		r.within("blocked, the time of "+row+",", seconds(blocked[row]), byCause[row].plus(span{0, bounds[""].high}))
	}
	for _, row := range slices.Sorted(maps.Keys(byHolder)) {
		r.within("locks, the time of "+row+",", seconds(held[row]), byHolder[row])
	}
}
