package jobs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"pat/reports/internal/document"
)

// withWaste adds the core-hours of each cause, for programs alone.
func withWaste[Row any](of func(Row) waste, fields ...document.Field[Row]) []document.Field[Row] {
	for i, cause := range causes {
		fields = append(fields, document.Figure("wasted_"+cause.key, "", 3, func(row Row) float64 { return of(row)[i] }))
	}
	return fields
}

var groupFields = withWaste(func(t *totals) waste { return t.waste },
	document.Figure("steps", "Steps", 0, func(t *totals) int { return t.steps }),
	document.Figure("not_completed", "Failed", 0, func(t *totals) int { return t.unended }),
	document.Figure("core_hours", "Core-hours", 1, func(t *totals) float64 { return t.coreHours }),
	document.Figure("wasted_core_hours", "Wasted", 1, func(t *totals) float64 { return t.waste.sum() }),
	document.Figure("wasted_percent", "Wasted%", 1, func(t *totals) float64 { return t.percent(t.waste.sum()) }),
	document.Words("chief_waste", "Mostly on", func(t *totals) string { return t.waste.chiefCause() }),
	document.Figure("mpi_percent", "MPI%", 1, (*totals).mpiPercent),
	document.Figure("io_percent", "I/O%", 1, (*totals).ioPercent),
	document.Figure("memory_mib_per_core", "MiB/core", 0, (*totals).memoryPerCore),
	document.Figure("rank_memory_mib", "Max MiB/rank", 0, func(t *totals) float64 { return t.largestMemoryMiB }),
	document.Figure("median_cores", "Median cores", 0, func(t *totals) float64 { return median(t.cores) }),
	document.Figure("most_cores", "Max cores", 0, func(t *totals) float64 { return slices.Max(t.cores) }))

// groupList keeps the largest groups, unless they go by their names.
func groupList(groups []*totals, top int, by ...key) *document.List {
	var names []string
	var labels []document.Field[*totals]
	for i, k := range by {
		names = append(names, k.name)
		labels = append(labels, document.Words(k.name, k.heading, func(t *totals) string { return t.labels[i] }))
	}
	l := document.NewList("total", "In all", groups, append(labels, groupFields...)...)
	if len(by) > 0 {
		l.Name, l.Title = strings.Join(names, ","), "By "+strings.Join(names, " and ")
	}
	if top > 0 && top < l.Rows && !slices.ContainsFunc(by, func(k key) bool { return k.isOrdered }) {
		l.Rows, l.Omitted = top, l.Rows-top
	}
	return l
}

func (k key) field() document.Field[*Step] { return document.Words(k.name, k.heading, k.of) }

var stepFields = withWaste((*Step).waste,
	document.Words("start", "Start (UTC)", func(s *Step) string { return s.Start.UTC().Format(time.DateTime) }),
	document.Words("job", "Job", (*Step).Name),
	keyNamed("user").field(), keyNamed("account").field(), keyNamed("program").field(), keyNamed("ending").field(),
	document.Figure("ranks", "Ranks", 0, func(s *Step) int { return s.Ranks }),
	document.Figure("cores", "Cores", 0, func(s *Step) int { return s.Cores }),
	document.Figure("nodes", "", 0, func(s *Step) int { return len(s.Nodes) }),
	document.Figure("elapsed", "Seconds", 1, elapsed),
	document.Figure("core_hours", "Core-hours", 2, (*Step).CoreHours),
	document.Figure("wasted_core_hours", "", 3, func(s *Step) float64 { return s.waste().sum() }),
	document.Figure("wasted_percent", "Wasted%", 1, func(s *Step) float64 { return 100 * ratio(s.waste().sum(), s.CoreHours()) }),
	document.Words("chief_waste", "Mostly on", func(s *Step) string { return s.waste().chiefCause() }),
	document.Figure("mpi_percent", "MPI%", 1, func(s *Step) float64 { return s.Shares.MPI + s.Shares.MPIWait }),
	document.Figure("io_percent", "I/O%", 1, func(s *Step) float64 { return s.Shares.IO }),
	document.Figure("memory_mib", "MiB", 0, func(s *Step) float64 { return s.MemoryMiB }))

// stepList keeps the latest steps.
func stepList(steps []*Step, top int) *document.List {
	omitted := max(len(steps)-cmp.Or(top, len(steps)), 0)
	l := document.NewList("steps", "Steps", steps[omitted:], stepFields...)
	l.Omitted = omitted
	return l
}

// wasteList has a row for each cause in the one group of all steps, if there are any.
func wasteList(all []*totals) *document.List {
	var found []int
	for cause := range causes {
		if len(all) > 0 && all[0].waste[cause] > 0 {
			found = append(found, cause)
		}
	}
	hours := func(cause int) float64 { return all[0].waste[cause] }
	slices.SortStableFunc(found, func(a, b int) int { return cmp.Compare(hours(b), hours(a)) })
	return document.NewList("waste", "Core-hours not spent computing", found,
		document.Words("cause", "Cause", func(cause int) string { return causes[cause].label }),
		document.Figure("core_hours", "Core-hours", 1, hours),
		document.Figure("percent", "Of all%", 1, func(cause int) float64 { return all[0].percent(hours(cause)) }))
}

// deviceList puts first the programs that left devices idle for longest.
func deviceList(steps []*Step, top int) *document.List {
	by := keyNamed("program")
	groups := group(slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.Devices == 0 }), by)
	idle := func(t *totals) float64 { return t.deviceHours - t.busyHours }
	slices.SortStableFunc(groups, func(a, b *totals) int { return cmp.Compare(idle(b), idle(a)) })
	shown := min(cmp.Or(top, len(groups)), len(groups))
	l := document.NewList("devices", "Programs that use devices", groups[:shown],
		document.Words(by.name, by.heading, func(t *totals) string { return t.labels[0] }),
		document.Figure("steps", "Steps", 0, func(t *totals) int { return t.steps }),
		document.Figure("device_hours", "Device-hours", 1, func(t *totals) float64 { return t.deviceHours }),
		document.Figure("idle_device_hours", "Idle", 1, idle),
		document.Figure("device_busy_percent", "Busy%", 1, func(t *totals) float64 { return 100 * ratio(t.busyHours, t.deviceHours) }))
	l.Omitted = len(groups) - shown
	return l
}

func slowdownList(found []slowdown) *document.List {
	return document.NewList("slower_programs", "Programs that have become slower", found,
		document.Words("program", "Program", func(d slowdown) string { return d.since.Program }),
		document.Words("user", "User", func(d slowdown) string { return d.since.user }),
		document.Figure("ranks", "Ranks", 0, func(d slowdown) int { return d.since.Ranks }),
		document.Figure("cores", "Cores", 0, func(d slowdown) int { return d.since.Cores }),
		document.Words("since", "Since", func(d slowdown) string { return date(d.since) }),
		document.Figure("slow_runs", "Slow runs", 0, func(d slowdown) int { return d.runs }),
		document.Figure("seconds_before", "Seconds before", 1, func(d slowdown) float64 { return d.before }),
		document.Figure("seconds_now", "Seconds now", 1, func(d slowdown) float64 { return d.now }),
		document.Figure("ratio", "Ratio", 2, func(d slowdown) float64 { return d.now / d.before }),
		document.Words("grown", "Mostly in", func(d slowdown) string { return d.grown }))
}

func nodeList(found []slowNode) *document.List {
	return document.NewList("slow_nodes", "Nodes that are slow across jobs", found,
		document.Words("node", "Node", func(n slowNode) string { return n.name }),
		document.Words("cluster", "Cluster", func(n slowNode) string { return n.cluster }),
		document.Figure("ratio", "Time over its peers'", 2, func(n slowNode) float64 { return n.ratio }),
		document.Figure("jobs", "Jobs", 0, func(n slowNode) int { return n.jobs }),
		document.Figure("slow_jobs", "Slow in", 0, func(n slowNode) int { return n.slow }),
		document.Figure("users", "Users", 0, func(n slowNode) int { return n.users }))
}

// charts returns what the page draws. A series takes its colour from the part of a verdict that has its key.
func charts(weeks []*totals) []*document.List {
	if len(weeks) == 0 {
		return nil
	}
	week := document.Words("week", "", func(t *totals) string { return t.labels[0] })
	uses := []document.Field[*totals]{week,
		document.Figure("compute", "computing", 1, func(t *totals) float64 { return max(t.coreHours-t.waste.sum(), 0) })}
	for i, cause := range causes {
		uses = append(uses, document.Figure(cause.key, cause.label, 1, func(t *totals) float64 { return t.waste[i] }))
	}
	return []*document.List{
		document.NewList("", "Core-hours a week", weeks, uses...),
		document.NewList("", "Percent of core-hours in MPI and I/O", weeks, week,
			document.Figure("mpi", "MPI", 1, (*totals).mpiPercent), document.Figure("io", "I/O", 1, (*totals).ioPercent)),
		document.NewList("", "Memory used, in MiB a core", weeks, week,
			document.Figure("compute", "memory", 1, (*totals).memoryPerCore)),
		document.NewList("", "Steps a week", weeks, week,
			document.Figure("compute", "completed", 1, func(t *totals) int { return t.steps - t.unended }),
			document.Figure("mpi_wait", "failed or killed", 1, func(t *totals) int { return t.unended })),
	}
}
