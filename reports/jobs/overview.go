package jobs

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"pat/internal/text"
	"pat/internal/version"
	"pat/reports/internal/document"
	"pat/reports/internal/page"
	"pat/reports/internal/write"
)

// Overview is the answer to a query, with no format yet.
type Overview struct {
	Skipped  []Skipped
	document document.Document
	chief    *document.List // the one that CSV holds
	weeks    []*totals
}

// Formats holds the writers of an overview, by their names for -f.
var Formats = map[string]func(*Overview, io.Writer) error{
	"text": func(o *Overview, w io.Writer) error {
		if len(o.weeks) == 0 {
			return write.ListsText(w, &document.Document{Title: o.document.Title})
		}
		return write.ListsText(w, &o.document)
	},
	"csv":  func(o *Overview, w io.Writer) error { return write.ListCSV(w, o.chief) },
	"json": func(o *Overview, w io.Writer) error { return write.ListsJSON(w, &o.document) },
	"html": func(o *Overview, w io.Writer) error { return page.Lists(w, &o.document, charts(o.weeks)) },
}

// outputSchema is the version of what -f json writes, which may outlive that of the records.
const outputSchema = 1

// answer reports on the steps that the query chooses.
func (r *reader) answer(q *Query) *Overview {
	o := &Overview{Skipped: []Skipped{}}
	d := &o.document
	for _, reason := range slices.Sorted(maps.Keys(r.skipped)) {
		o.Skipped = append(o.Skipped, *r.skipped[reason])
		d.Warnings = append(d.Warnings, document.Message{Text: "Pat " + r.skipped[reason].String() + "."})
	}
	d.Header = document.Facts{
		{Key: "schema", Value: outputSchema}, {Key: "pat_version", Value: version.Number}, {Key: "skipped", Value: o.Skipped},
	}
	history := slices.DeleteFunc(slices.Clone(r.steps), func(s *Step) bool { return !q.concerns(s) || !s.Start.Before(q.until) })
	start, _ := slices.BinarySearchFunc(history, q.since, func(s *Step, t time.Time) int { return s.Start.Compare(t) })
	steps := history[start:]
	if d.Title = "No job steps match"; len(steps) > 0 {
		d.Title = fmt.Sprintf("%s from %s to %s", text.Counted(len(steps), "job step"), date(steps[0]), date(steps[len(steps)-1]))
	}
	o.weeks, o.chief = group(steps, keyNamed("week")), stepList(steps, q.Top)
	if len(q.keys) > 0 {
		o.chief = groupList(group(steps, q.keys...), q.Top, q.keys...)
	}
	if q.List || len(q.keys) > 0 {
		d.Lists = []*document.List{o.chief}
		return o
	}
	all, runs := group(steps), seriesOf(history)
	d.Lists = []*document.List{groupList(all, 0), wasteList(all), slowdownList(slowdowns(runs, q.since)),
		nodeList(slowNodes(history, runs, q.since)), groupList(o.weeks, 0, keyNamed("week"))}
	for _, name := range []string{"program", "user", "account", "size"} {
		d.Lists = append(d.Lists, groupList(group(steps, keyNamed(name)), q.Top, keyNamed(name)))
	}
	if devices := deviceList(steps, q.Top); devices.Rows > 0 {
		d.Lists = append(d.Lists, devices)
	}
	return o
}
