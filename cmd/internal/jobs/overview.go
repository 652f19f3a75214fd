package jobs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"pat/internal/text"
)

// Overview is the answer to a query, with no format yet.
type Overview struct {
	title   string
	tables  []*table
	chief   *table // the one that CSV holds
	weeks   []*totals
	Skipped []Skipped
}

// table makes its rows when they are written, since a list may have very many.
type table struct {
	Name, Title string
	Columns     []column
	count       int
	row         func(int) []any // each cell a string or a float64
	Omitted     int
}

type column struct {
	Key, Heading string
	Decimals     int // isText for a text
}

const isText = -1

// shown leaves out the columns that have no heading, which are for programs alone.
func (t *table) shown() (indexes []int) {
	for i, c := range t.Columns {
		if c.Heading != "" {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Answer reports on the steps that the query chooses.
func (l *Log) Answer(q *Query) *Overview {
	o := &Overview{title: "No job steps match"}
	for _, reason := range slices.Sorted(maps.Keys(l.skipped)) {
		o.Skipped = append(o.Skipped, *l.skipped[reason])
	}
	history := slices.DeleteFunc(slices.Clone(l.steps), func(s *Step) bool { return !q.concerns(s) || !s.Start.Before(q.until) })
	start, _ := slices.BinarySearchFunc(history, q.since, func(s *Step, t time.Time) int { return s.Start.Compare(t) })
	steps := history[start:]
	if len(steps) > 0 {
		date := keyNamed("date").of
		o.title = fmt.Sprintf("%s from %s to %s", text.Counted(len(steps), "job step"), date(steps[0]), date(steps[len(steps)-1]))
	}
	o.weeks = group(steps, keyNamed("week"))
	switch {
	case q.List:
		o.chief = listTable(steps, q.Top)
		o.tables = []*table{o.chief}
	case len(q.keys) > 0:
		o.chief = groupTable(group(steps, q.keys...), q.Top, q.keys...)
		o.tables = []*table{o.chief}
	default:
		all, runs := group(steps), seriesOf(history)
		o.chief = listTable(steps, q.Top)
		o.tables = []*table{groupTable(all, 0), wasteTable(all), slowdownTable(slowdowns(runs, q.since)),
			nodeTable(slowNodes(history, runs, q.since)), groupTable(o.weeks, 0, keyNamed("week"))}
		for _, name := range []string{"program", "user", "account", "size"} {
			o.tables = append(o.tables, groupTable(group(steps, keyNamed(name)), q.Top, keyNamed(name)))
		}
	}
	return o
}

func wasteColumns() (columns []column) {
	for _, cause := range causes {
		columns = append(columns, column{"wasted_" + cause.key, "", 3})
	}
	return columns
}

func (w waste) cells() (cells []any) {
	for _, hours := range w {
		cells = append(cells, hours)
	}
	return cells
}

func groupTable(groups []*totals, top int, by ...key) *table {
	t := &table{Name: "total", Title: "In all", count: len(groups)}
	for i, k := range by {
		if i == 0 {
			t.Name, t.Title = k.name, "By "+k.name
		} else {
			t.Name, t.Title = t.Name+","+k.name, t.Title+" and "+k.name
		}
		t.Columns = append(t.Columns, column{k.name, k.heading, isText})
	}
	if top > 0 && top < t.count && !slices.ContainsFunc(by, func(k key) bool { return k.isOrdered }) {
		t.count, t.Omitted = top, t.count-top
	}
	t.Columns = slices.Concat(t.Columns, []column{{"steps", "Steps", 0}, {"not_completed", "Failed", 0},
		{"core_hours", "Core-hours", 1}, {"wasted_core_hours", "Wasted", 1}, {"wasted_percent", "Wasted%", 1},
		{"chief_waste", "Mostly on", isText}, {"mpi_percent", "MPI%", 1}, {"io_percent", "I/O%", 1},
		{"memory_mib_per_core", "MiB/core", 0}, {"rank_memory_mib", "Max MiB/rank", 0},
		{"median_cores", "Median cores", 0}, {"most_cores", "Max cores", 0}}, wasteColumns())
	t.row = func(i int) (cells []any) {
		g := groups[i]
		for _, label := range g.labels {
			cells = append(cells, label)
		}
		return slices.Concat(cells, []any{float64(g.steps), float64(g.unended), g.coreHours, g.waste.sum(),
			g.percent(g.waste.sum()), g.waste.chiefCause(), g.percent(g.mpiHours), g.percent(g.ioHours),
			ratio(g.memoryHours, g.coreHours), g.largestMemoryMiB, median(g.cores), slices.Max(g.cores)}, g.waste.cells())
	}
	return t
}

func (t *totals) percent(hours float64) float64 { return 100 * ratio(hours, t.coreHours) }

// listTable keeps the latest steps.
func listTable(steps []*Step, top int) *table {
	t := &table{Name: "steps", Title: "Steps", count: len(steps)}
	if top > 0 && top < t.count {
		t.count, t.Omitted = top, t.count-top
	}
	t.Columns = append([]column{{"start", "Start (UTC)", isText}, {"job", "Job", isText}, {"user", "User", isText},
		{"account", "Account", isText}, {"program", "Program", isText}, {"ending", "Ending", isText}, {"ranks", "Ranks", 0},
		{"cores", "Cores", 0}, {"nodes", "", 0}, {"elapsed", "Seconds", 1}, {"core_hours", "Core-hours", 2},
		{"wasted_core_hours", "", 3}, {"wasted_percent", "Wasted%", 1}, {"chief_waste", "Mostly on", isText},
		{"mpi_percent", "MPI%", 1}, {"io_percent", "I/O%", 1}, {"memory_mib", "MiB", 0}}, wasteColumns()...)
	t.row = func(i int) []any {
		s := steps[t.Omitted+i]
		waste := s.waste()
		return append([]any{s.Start.UTC().Format(time.DateTime), s.name(), s.user, s.Account, s.Program, s.Ending,
			float64(s.Ranks), float64(s.Cores), float64(len(s.Nodes)), s.Elapsed, s.coreHours(), waste.sum(),
			100 * ratio(waste.sum(), s.coreHours()), waste.chiefCause(), s.Shares.MPI + s.Shares.MPIWait, s.Shares.IO,
			s.MemoryMiB}, waste.cells()...)
	}
	return t
}

func wasteTable(all []*totals) *table {
	var rows [][]any
	for _, t := range all {
		for cause, hours := range t.waste {
			if hours > 0 {
				rows = append(rows, []any{causes[cause].label, hours, t.percent(hours)})
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b []any) int { return cmp.Compare(b[1].(float64), a[1].(float64)) })
	return &table{Name: "waste", Title: "Core-hours not spent computing", count: len(rows),
		row:     func(i int) []any { return rows[i] },
		Columns: []column{{"cause", "Cause", isText}, {"core_hours", "Core-hours", 1}, {"percent", "Of all%", 1}}}
}

func slowdownTable(found []slowdown) *table {
	return &table{Name: "slower_programs", Title: "Programs that have become slower", count: len(found),
		Columns: []column{{"program", "Program", isText}, {"user", "User", isText}, {"ranks", "Ranks", 0}, {"cores", "Cores", 0},
			{"since", "Since", isText}, {"slow_runs", "Slow runs", 0}, {"seconds_before", "Seconds before", 1},
			{"seconds_now", "Seconds now", 1}, {"ratio", "Ratio", 2}, {"grown", "Mostly in", isText}},
		row: func(i int) []any {
			d, s := found[i], found[i].since
			return []any{s.Program, s.user, float64(s.Ranks), float64(s.Cores), keyNamed("date").of(s), float64(d.runs),
				d.before, d.now, d.now / d.before, d.grown}
		}}
}

func nodeTable(found []slowNode) *table {
	return &table{Name: "slow_nodes", Title: "Nodes that are slow across jobs", count: len(found),
		Columns: []column{{"node", "Node", isText}, {"cluster", "Cluster", isText}, {"ratio", "Time over its peers'", 2},
			{"jobs", "Jobs", 0}, {"slow_jobs", "Slow in", 0}, {"users", "Users", 0}},
		row: func(i int) []any {
			n := found[i]
			return []any{n.name, n.cluster, n.ratio, float64(n.jobs), float64(n.slow), float64(n.users)}
		}}
}
