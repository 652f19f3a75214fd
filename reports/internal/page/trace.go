package page

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/internal/experiment/replay"
	"pat/internal/text"
	"pat/reports/internal/timeline"
)

// A page has room for so much of a trace.
const mostLanes, mostSpans, mostArrows = 64, 40_000, 5_000

// trace is what timeline.js draws. Times are nanoseconds.
type trace struct {
	Lanes  []string   `json:"lanes"`
	Names  []spanName `json:"names"`
	Tones  []tone     `json:"tones"`
	Spans  [][4]int64 `json:"spans"`  // lane, start, length, name; each after those around it
	Arrows [][7]int64 `json:"arrows"` // lane and time of the send, and of the arrival; when the receive began; bytes; tag
}

type spanName struct {
	Name string `json:"name"`
	Tone string `json:"tone"`
}

// heaviest keeps so many of the items that weigh most, in their order.
type heaviest[T any] struct {
	most  int
	items []T
	seen  int
	least int64 // lighter ones are known to be left out
	weigh func(T) int64
}

func (h *heaviest[T]) add(item T) {
	if h.seen++; h.weigh(item) >= h.least {
		if h.items = append(h.items, item); len(h.items) == 2*h.most {
			h.trim()
		}
	}
}

func (h *heaviest[T]) trim() []T {
	if len(h.items) > h.most {
		sorted := slices.SortedFunc(slices.Values(h.items), func(a, b T) int { return cmp.Compare(h.weigh(b), h.weigh(a)) })
		h.least = h.weigh(sorted[h.most]) + 1
		h.items = slices.DeleteFunc(h.items, func(item T) bool { return h.weigh(item) < h.least })
	}
	return h.items
}

// chooseLanes prefers the first thread of each process, and then its streams.
func chooseLanes(e *experiment.Experiment, logs []experiment.Log) []experiment.Log {
	rank := func(l experiment.Log) int32 {
		if stream := l.Thread - int32(len(e.Processes[l.Process].Threads)); stream >= 0 {
			return stream
		}
		return l.Thread
	}
	chosen := slices.SortedStableFunc(slices.Values(logs), func(a, b experiment.Log) int { return cmp.Compare(rank(a), rank(b)) })
	return slices.SortedFunc(slices.Values(chosen[:min(len(chosen), mostLanes)]), func(a, b experiment.Log) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.Thread, b.Thread))
	})
}

func (m *maker) trace() error {
	e := m.Run.Experiment
	logs, err := e.Logs()
	if err != nil {
		return err
	}
	type place struct {
		process int
		thread  int32
	}
	t, lanes := &trace{}, map[place]int64{}
	spans := heaviest[[4]int64]{most: mostSpans, weigh: func(s [4]int64) int64 { return s[2] }}
	chosen := chooseLanes(e, logs)
	for _, l := range chosen {
		before, lane := spans.seen, int64(len(t.Lanes))
		if err := cmp.Or(m.ctx.Err(), e.Aligned(l).Each(func(event *experiment.Event) {
			if event.Kind.IsStretch() {
				spans.add([4]int64{lane, int64(event.Start), int64(event.Length), int64(event.Context)})
			}
		})); err != nil {
			return err
		}
		if spans.seen > before {
			lanes[place{l.Process, l.Thread}], t.Lanes = lane, append(t.Lanes, laneLabel(e, l))
		}
	}
	if spans.seen == 0 {
		return nil
	}
	arrows := heaviest[[7]int64]{most: mostArrows, weigh: func(a [7]int64) int64 { return a[3] - a[4] }}
	if err := replay.Messages(m.ctx, e, func(message replay.Message) {
		send, receive := message.Send, message.Receive
		from, hasFrom := lanes[place{send.Process, send.Thread}]
		if to, hasTo := lanes[place{receive.Process, receive.Thread}]; hasFrom && hasTo {
			arrows.add([7]int64{from, int64(send.Start), to, int64(receive.End), int64(receive.Start), message.Bytes, int64(message.Tag)})
		}
	}); err != nil {
		return err
	}
	t.Spans, t.Arrows = append([][4]int64{}, spans.trim()...), append([][7]int64{}, arrows.trim()...)
	t.nameSpans(e)
	b := block{ID: "timeline", Title: "Calls and messages", Trace: t, Notes: []string{
		"A row shows the innermost call of a thread. An arrow goes from the start of a send to the end of its receive."}}
	number := func(n int) string { return text.Number(float64(n), 0) }
	if len(t.Spans) < spans.seen || len(t.Arrows) < arrows.seen {
		b.Notes = append(b.Notes, fmt.Sprintf("The page holds the %s longest of %s calls, down to %v, and the %s of %s messages whose "+
			"receives took longest. -s time=FROM..TO gives all of a shorter part, and -f trace everything.",
			number(len(t.Spans)), number(spans.seen), time.Duration(spans.least), number(len(t.Arrows)), number(arrows.seen)))
	}
	if len(chosen) < len(logs) {
		b.Notes = append(b.Notes, fmt.Sprintf("It shows %d of %s threads.", len(t.Lanes), number(len(logs))))
	}
	m.view("trace").add(b)
	return nil
}

func laneLabel(e *experiment.Experiment, l experiment.Log) string {
	p := &e.Processes[l.Process]
	label := fmt.Sprint("PE ", p.PE)
	if p.Child {
		label += fmt.Sprint(" child ", p.PID)
	}
	if l.Thread > 0 {
		label += ", " + text.Printable(e.LaneName(l))
	}
	return label
}

// nameSpans puts a name in the place of each context.
func (t *trace) nameSpans(e *experiment.Experiment) {
	names, indexes, isUsed := timeline.NewNames(e), map[spanName]int{}, map[int]bool{}
	for i := range t.Spans {
		name, group := names.Of(experiment.ContextID(t.Spans[i][3]))
		if group == timeline.GroupRegion || group == experiment.GroupOpenMP && name != experiment.OpenMPWait {
			group = experiment.GroupUser
		}
		named := spanName{text.Printable(name), classOf(group)}
		t.Spans[i][3], isUsed[toneOf(group)] = int64(experiment.Intern(indexes, &t.Names, named, named)), true
	}
	for i, tone := range tones {
		if isUsed[i] {
			t.Tones = append(t.Tones, tone)
		}
	}
}
