package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"pat/internal/testkit"
	"pat/test/known"
)

// knownRun is a run of a generated program: the answer, and what Pat made of it.
type knownRun struct {
	*knownProgram
	name   string
	traced map[string]bool // by row name; nil in a sampling run
	laps   []known.Lap
	report struct {
		Warnings []struct{ Kind, Text string }
		Details  struct {
			ProbeCost float64 `json:"probe_cost"`
		}
		Tables []struct {
			Name    string
			Columns []struct{ Key string }
			Total   *jsonRow
		}
	}
}

type jsonRow struct {
	Label, Level, Remark string
	Cells                []any
	Estimated            bool
	Children             []*jsonRow
}

// A view is a table of code, as the rows that the time on a path goes to, and the row that its calls go to.
type view struct {
	table, time, samples string // its name, and the keys of its columns
	rowsOf               func(known.Path) []string
	isInclusive          bool
	hasContexts          bool
}

var (
	callTree = view{"calltree", "ti", "sa", treeRows, true, true}
	views    = []view{
		{"profile", "ti", "sa", leafRows, false, false},
		{"profile_inclusive", "it", "is", func(p known.Path) []string { return functionsOf(p, false) }, true, false},
		callTree,
		{"calltree+src", "ti", "sa", siteRows, true, true},
		{"callers", "ti", "sa", callerRows, false, true},
		{"loop_times", "LT", "LS", loopRows, true, false},
	}
)

// The last of the rows of a path is the one that has its calls.
func functionsOf(path known.Path, withInlined bool) (names []string) {
	for _, step := range path {
		if step.Loop == 0 && (withInlined || !step.IsInlined) && step.Function != known.Library {
			names = append(names, step.Function)
		}
	}
	return names
}

func leafRows(path known.Path) []string { return callerRows(path)[:1] }

func treeRows(path known.Path) []string { return prefixes(functionsOf(path, true), ">") }

// siteRows are as in "main:40>f1:12>f2": a function's own lines are added up, and its callers' kept apart.
func siteRows(path known.Path) (rows []string) {
	above := ""
	for _, step := range path {
		if step.Loop == 0 && step.Function != known.Library {
			rows, above = append(rows, above+step.Function), fmt.Sprintf("%s%s:%d>", above, step.Function, step.Line)
		}
	}
	return rows
}

// In a traced run, the calls at each depth of a recursion share one context, whichever line made them.
func (r *knownRun) withoutRecursiveLines(row string) string {
	steps := strings.Split(row, ">")
	for i := 1; i < len(steps) && r.traced != nil; i++ {
		if caller := lineSuffix.ReplaceAllString(steps[i-1], ""); r.Recursive[caller] {
			steps[i-1] = caller
		}
	}
	return strings.Join(steps, ">")
}

func callerRows(path known.Path) []string {
	names := functionsOf(path, false)
	if path[len(path)-1].Function == known.Library {
		names = append(names, known.Library)
	}
	slices.Reverse(names)
	return prefixes(names, "<")
}

func loopRows(path known.Path) (rows []string) {
	for _, step := range path {
		if step.Loop > 0 {
			rows = append(rows, rowName(step))
		}
	}
	return rows
}

func prefixes(names []string, separator string) (rows []string) {
	for i := range names {
		rows = append(rows, strings.Join(names[:i+1], separator))
	}
	return rows
}

func rowName(step known.Step) string {
	if step.Loop > 0 {
		return fmt.Sprintf("%s.LOOP.li.%d", step.Function, step.Loop)
	}
	return step.Function
}

var (
	generatedName = regexp.MustCompile(`^(main|(\w+::)?f\d+)$`)
	generatedSite = regexp.MustCompile(`^(main|(?:\w+::)?f\d+):(?:[\w.]+:line\.(\d+))?`)
	callSite      = regexp.MustCompile(`(?:\.c|\.cc):(\d+)`)
	lineSuffix    = regexp.MustCompile(`:\d*$`)
	loopNumber    = regexp.MustCompile(`\.LOOP\.\d+\.`)
)

// rowOf gives a label of Pat's as rowName would. A compiler may make several loops of one.
func (k *knownProgram) rowOf(label string) string {
	label = loopNumber.ReplaceAllString(label, ".LOOP.")
	for _, visit := range k.Visits {
		if last := visit.Path[len(visit.Path)-1]; last.LoopEnd > 0 && label == rowName(known.Step{Function: last.Function, Loop: last.LoopEnd}) {
			return rowName(last)
		}
	}
	return label
}

func (r *knownRun) readReport() {
	tables := "samp_profile,thread_times,program_time,blocked,affinity"
	for _, v := range views {
		tables += "," + v.table
	}
	if err := json.Unmarshal([]byte(r.pat("pat-report", "-f", "json", "-T", "-O", tables, r.name+".run")), &r.report); err != nil {
		r.Fatal(err)
	}
}

// cells holds a column by row name. Rows of one name are added up.
type cells map[string]float64

// each gives the rows of a table that have a number in a column, named as a view names them.
func (r *knownRun) each(table, key string, visit func(name string, row *jsonRow, number float64)) {
	for _, t := range r.report.Tables {
		column := slices.IndexFunc(t.Columns, func(c struct{ Key string }) bool { return c.Key == key })
		var walk func(above string, row *jsonRow)
		walk = func(above string, row *jsonRow) {
			name, below, isGenerated := "", "", generatedName.MatchString(row.Label)
			switch site := generatedSite.FindStringSubmatch(row.Label); {
			case (row.Level == "fu" || row.Level == "uf") && !isGenerated:
				name = known.Library
			case row.Level == "cs":
				name = above + callSite.ReplaceAllString(callSite.FindString(row.Label), ":$1") + " at all"
			case row.Level == "wc" || row.Level == "lh":
				name = strings.TrimSuffix(above, "at all") + strings.Fields(strings.TrimPrefix(row.Label, "held by "))[0]
			case row.Level == "ct" && site != nil && !isGenerated:
				name = strings.TrimPrefix(above+">"+site[1], ">")
				below = name + ":" + site[2]
			case row.Level == "ct" && isGenerated:
				name = strings.TrimPrefix(above+">"+row.Label, ">")
			case row.Level == "ca" && isGenerated && row.Remark != "inlined":
				name = above + "<" + row.Label
			case row.Level != "ct" && row.Level != "ca" && row.Level != "gr":
				name = r.rowOf(row.Label)
			}
			name = r.withoutRecursiveLines(name)
			if number, isNumber := row.Cells[column].(float64); isNumber && name != "" {
				visit(name, row, number)
			}
			for _, child := range row.Children {
				walk(cmp.Or(below, name, above), child)
			}
		}
		if t.Name == table && t.Total != nil && column >= 0 {
			for _, row := range t.Total.Children {
				walk("", row)
			}
		}
	}
}

func (r *knownRun) column(table, key string) cells {
	sums := cells{}
	r.each(table, key, func(name string, _ *jsonRow, number float64) { sums[name] += number })
	return sums
}

func (r *knownRun) compare() {
	for _, warning := range r.report.Warnings {
		// A thread's last moments have no stack, and _init no unwind table. The bounds allow no spin to be cut.
		if warning.Kind != "busy-machine" && warning.Kind != "cut-stacks" {
			r.Errorf("%s: a warning: %s", r.name, warning.Text)
		}
	}
	for _, v := range views {
		if v.table == "calltree+src" {
			v.rowsOf = func(path known.Path) []string {
				rows := siteRows(path)
				for i := range rows {
					rows[i] = r.withoutRecursiveLines(rows[i])
				}
				return rows
			}
		}
		if r.traced == nil {
			r.compareSamples(v, r.column(v.table, v.samples))
		} else {
			r.compareTimes(v, r.column(v.table, v.time))
		}
		if r.traced != nil && v.table != "loop_times" {
			r.compareCalls(v, r.column(v.table, "tr"))
		}
	}
	if r.traced != nil {
		r.compareSamples(view{table: "samp_profile", rowsOf: leafRows}, r.column("samp_profile", "sa"))
		r.compareTrips()
	}
	r.compareWaits()
	r.compareExport()
	r.compareThreads()
}

func (r *knownRun) within(what string, value time.Duration, bounds span) {
	const rounding = time.Microsecond
	if value < bounds.low-rounding || value > bounds.high+rounding {
		r.Errorf("%s: %s is %v, and must be from %v to %v", r.name, what, value, max(bounds.low, 0), bounds.high)
	}
}

// compareRows also refuses a row for a path that the program does not have, however little is in it.
func (r *knownRun) compareRows(v view, what string, shown cells, unit time.Duration, boundsOf func(row string) span) {
	rows := map[string]bool{}
	for _, path := range r.paths() {
		for _, row := range v.rowsOf(path) {
			rows[row] = true
		}
	}
	for _, row := range slices.Sorted(maps.Keys(rows)) {
		if !v.isInclusive || row != known.Library {
			r.within(fmt.Sprintf("%s, the %s of %s,", v.table, what, row), time.Duration(shown[row]*float64(unit)), boundsOf(row))
		}
	}
	for row, value := range shown {
		if value > 0 && !rows[row] && !strings.Contains(row, ".LOOP.") && row != known.Library { // spins have loops of their own
			r.Errorf("%s: %s has %s, which the program does not", r.name, v.table, row)
		}
	}
}

// paths are all that the program has. Any function may be in a library's routine.
func (r *knownRun) paths() (paths []known.Path) {
	add := func(path known.Path) {
		for i := range path {
			paths = append(paths, path[:i+1], append(slices.Clone(path[:i+1]), known.Step{Function: known.Library}))
		}
	}
	for _, visit := range r.Visits {
		add(visit.Path)
	}
	for _, lap := range r.laps {
		for _, path := range lap.Paths {
			add(path)
		}
	}
	return paths
}

func (r *knownRun) compareSamples(v view, shown cells) {
	bounds := r.bounds(r.cpu, v.rowsOf)
	r.compareRows(v, "sampled time", shown, r.interval, func(row string) span { return bounds.of(row).plus(span{-r.probeCPU(), 0}) })
}

func (r *knownRun) compareTimes(v view, shown cells) {
	bounds, doubt := r.bounds(r.wall, v.rowsOf), r.doubt()
	r.compareRows(v, "time", shown, time.Second, func(row string) span {
		own := row[strings.LastIndex(row, ">")+1:]
		if v.table == "loop_times" && !r.traced[row] {
			return span{0, bounds.of(row).high + doubt}
		}
		if v.isInclusive && r.traced[own] && !r.isShort(own) {
			return bounds.of(row).plus(span{-r.probeWall(), 0})
		}
		return bounds.of(row).plus(span{-r.probeWall() - doubt, doubt})
	})
}

func (r *knownRun) isShort(name string) bool {
	return slices.ContainsFunc(r.Visits, func(v known.Visit) bool {
		last := v.Path[len(v.Path)-1]
		return rowName(last) == name && (last.IsShort || v.Trips > 1000)
	})
}

// compareCalls wants every call of a traced function, and no other. Where callers are shown, a short one may lack some.
func (r *knownRun) compareCalls(v view, shown cells) {
	truth, mayLack := cells{}, map[string]bool{}
	for _, visit := range r.Visits {
		if last := visit.Path[len(visit.Path)-1]; last.Loop == 0 && r.traced[last.Function] {
			rows := v.rowsOf(visit.Path)
			if v.isInclusive {
				rows = rows[len(rows)-1:]
			}
			for _, row := range rows {
				truth[row] += float64(visit.Calls)
				mayLack[row] = last.IsShort && v.hasContexts && (v.isInclusive || row != last.Function)
			}
		}
	}
	for row := range shown {
		truth[row] += 0
	}
	for _, row := range slices.Sorted(maps.Keys(truth)) {
		if !strings.HasPrefix(row, known.Library) && shown[row] != truth[row] && !(mayLack[row] && shown[row] < truth[row]) &&
			!(v.hasContexts && r.isShort(row)) {
			r.Errorf("%s: %s gives %s %.0f calls, and not %.0f", r.name, v.table, row, shown[row], truth[row])
		}
	}
}

type loopCounts struct{ hits, trips, least, most int64 }

func (c loopCounts) plus(other loopCounts) loopCounts {
	return loopCounts{c.hits + other.hits, c.trips + other.trips, min(cmp.Or(c.least, other.least), other.least), max(c.most, other.most)}
}

func (r *knownRun) compareTrips() {
	truth, shown, byRow := map[string]loopCounts{}, map[string]loopCounts{}, map[*jsonRow]cells{}
	for _, visit := range r.Visits {
		if name := rowName(visit.Path[len(visit.Path)-1]); visit.Trips > 0 && r.traced[name] {
			truth[name] = truth[name].plus(loopCounts{1, visit.Trips, visit.Trips, visit.Trips})
		}
	}
	for _, key := range []string{"Lc", "La", "Lm", "LM"} {
		r.each("loop_times", key, func(_ string, row *jsonRow, number float64) {
			if byRow[row] == nil {
				byRow[row] = cells{}
			}
			byRow[row][key] = number
		})
	}
	for row, c := range byRow {
		name := r.rowOf(row.Label)
		shown[name] = shown[name].plus(loopCounts{int64(c["Lc"]), int64(c["Lc"]*c["La"] + 0.5), int64(c["Lm"]), int64(c["LM"])})
	}
	for name, counts := range truth {
		// A plan counts trips only where that is cheap.
		if shown[name] != counts && (r.name != "planned" || shown[name] != loopCounts{hits: counts.hits}) {
			r.Errorf("%s: %s has %+v, and not %+v", r.name, name, shown[name], counts)
		}
	}
}

func (r *knownRun) compareExport() {
	exported := testkit.Must(profile.ParseData([]byte(r.pat("pat-report", "-f", "pprof", "-o", "/dev/stdout", r.name+".run"))))
	columns := map[string]cells{"blocked": {}}
	for i, kind := range exported.SampleType {
		columns[kind.Type] = cells{}
		for _, sample := range exported.Sample {
			var names []string
			isOwn := false
			for _, location := range slices.Backward(sample.Location) {
				for _, line := range slices.Backward(location.Line) {
					if isOwn = generatedName.MatchString(line.Function.Name); isOwn {
						names = append(names, line.Function.Name)
					}
				}
			}
			for j, row := range prefixes(names, ">") {
				if kind.Type != "calls" || isOwn && j == len(names)-1 {
					columns[kind.Type][row] += float64(sample.Value[i])
				}
			}
		}
	}
	v := callTree
	v.table = "pprof"
	r.compareSamples(v, columns["samples"])
	for row, samples := range columns["samples"] {
		if cpu := columns["cpu"][row]; cpu != samples*float64(r.interval) {
			r.Errorf("%s: pprof gives %s %.0f samples, but %.0f ns", r.name, row, samples, cpu)
		}
	}
	for row, idle := range columns["idle"] {
		columns["blocked"][row] += idle
	}
	r.compareRows(v, "time off the CPU", columns["blocked"], time.Nanosecond, r.bounds(offCPU, treeRows).of)
	if r.traced != nil {
		for row := range columns["wall"] {
			columns["wall"][row] /= float64(time.Second)
		}
		r.compareTimes(v, columns["wall"])
		r.compareCalls(v, columns["calls"])
	}
}

// Threads that start at once have no fixed numbers, so the least time is held against the least bounds, and so on.
func (r *knownRun) compareByThread(table, key string, unit time.Duration, truth []span) {
	shown := r.column(table, key)
	maps.DeleteFunc(shown, func(name string, _ float64) bool { return !strings.HasPrefix(name, "thread.") })
	if own := r.threadsOfFirstProcess(); own < len(truth) { // brief children share a row, so all count as one
		sum, all := 0.0, span{}
		for name, value := range shown {
			if number, _ := strconv.Atoi(strings.TrimPrefix(name, "thread.")); number >= own {
				sum += value
				delete(shown, name)
			}
		}
		for _, thread := range truth[own:] {
			if all = all.plus(thread); key == "cp" { // a brief child's CPU time is that of its samples
				all = all.plus(span{-r.interval, r.interval})
			}
		}
		r.within(fmt.Sprintf("%s, %s of the children,", table, key), time.Duration(sum*float64(unit)), all)
		truth = truth[:own]
	}
	r.within(fmt.Sprintf("%s, %s of the first thread,", table, key), time.Duration(shown["thread.0"]*float64(unit)), truth[0])
	if len(shown) > len(truth) {
		r.Errorf("%s: %s has %d threads, and not %d", r.name, table, len(shown), len(truth))
		return
	}
	values := append(make([]float64, len(truth)-len(shown)), slices.Sorted(maps.Values(shown))...)
	lows := slices.SortedFunc(slices.Values(truth), func(a, b span) int { return cmp.Compare(a.low, b.low) })
	highs := slices.SortedFunc(slices.Values(truth), func(a, b span) int { return cmp.Compare(a.high, b.high) })
	for i, value := range values {
		r.within(fmt.Sprintf("%s, %s of the thread in place %d,", table, key, len(values)-i),
			time.Duration(value*float64(unit)), span{lows[i].low, highs[i].high})
	}
}

func (r *knownRun) compareThreads() {
	// Pat sees some of a thread's edges, and all of the rest.
	whole := func(part func(known.Lap) time.Duration) []span {
		return r.byThread(func(lap known.Lap) span {
			if lap.IsEdge && lap.CPU == 0 {
				return span{0, lap.Wall}
			} else if lap.IsEdge {
				return span{0, part(lap)}
			}
			return span{part(lap), part(lap)}
		})
	}
	wall := whole(func(lap known.Lap) time.Duration { return lap.Wall })
	cpu := r.byThread(func(lap known.Lap) span {
		if sampled, _ := r.cpu(lap); lap.IsEdge {
			return sampled
		}
		return span{lap.CPU, lap.CPU}
	})
	runnable := whole(func(lap known.Lap) time.Duration { return lap.Runnable })
	if r.traced == nil {
		r.compareByThread("thread_times", "sa", r.interval, r.byThread(func(lap known.Lap) span {
			sampled, _ := r.cpu(lap)
			return sampled.plus(span{0, r.interval})
		}))
	} else {
		times := r.byThread(func(lap known.Lap) span {
			traced, _ := r.wall(lap)
			return traced
		})
		for i := range times {
			times[i] = times[i].plus(span{-r.probeWall() - r.doubt(), r.doubt()})
		}
		r.compareByThread("thread_times", "ti", time.Second, times)
	}
	for i := range runnable {
		runnable[i] = runnable[i].plus(span{-skew, skew})
		if i < r.threadsOfFirstProcess() {
			continue
		}
		// A child that is due no sample leaves no record, and one that lives for under 10 ms does not read its wait for a core.
		if cpu[i].low < r.interval || wall[i].low < 10*time.Millisecond {
			runnable[i].low = 0
		}
		cpu[i].high += afterLedger // the kernel's part in its exit counts too
	}
	r.compareByThread("affinity", "cp", time.Second, cpu)
	r.compareByThread("affinity", "qt", time.Second, runnable)

	ofPE := func(table, key string) time.Duration {
		return time.Duration(r.column(table, key)["pe.0"] * float64(time.Second))
	}
	var allCPU span
	for _, thread := range cpu {
		allCPU = allCPU.plus(thread)
	}
	r.within("the process's time", ofPE("program_time", "pt"), wall[0])
	r.within("user and system time", ofPE("program_usage", "ut")+ofPE("program_usage", "kt"), allCPU)
	r.within("the blocked time", ofPE("program_usage", "bt"), whole(known.Lap.Blocked)[0].plus(span{-skew, skew}))
	r.within("the wait for a core", ofPE("program_usage", "qt"), runnable[0])
}

func (r *knownRun) hottest() (name string) {
	bounds := r.bounds(r.cpu, leafRows)
	for row := range bounds {
		if bounds[row].low > bounds[name].low {
			name = row
		}
	}
	return name
}
