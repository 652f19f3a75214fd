package page

import (
	"cmp"
	"slices"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// frame is a row of the call tree. Frames are listed depth first.
type frame struct {
	Name    string  `json:"name"`
	Depth   int     `json:"depth"`
	Samples float64 `json:"samples"`
	Class   string  `json:"tone"`
	Remark  string  `json:"remark,omitempty"`
}

const mostFrames = 20000

func (m *maker) flame() error {
	frames, err := m.frames("sa,sa%@0.01", "ct", 1)
	if frames != nil {
		m.view("flame").add(block{ID: "calls", Title: "Flame graph", Flame: frames, Unit: "samples", Notes: []string{
			"Callers stand above their callees, and width is samples. Fainter frames were inlined. Click a frame to zoom in, " +
				"and one above it to zoom out; or use the arrow keys, Enter and Escape."}})
	}
	if overflow := m.Run.Run.Overflow; overflow != nil && err == nil {
		if frames, err = m.frames("ev,ev%@0.01", "ct", 1); frames != nil {
			event := text.Printable(overflow.Event)
			m.view("flame").add(block{ID: "events", Title: "Flame graph of " + event, Flame: frames, Unit: event})
		}
	}
	return err
}

func (m *maker) waitingFlame() error {
	frames, err := m.frames("bl,bl%@0.01", "ct,wc", 1000)
	if frames != nil {
		m.view("waiting").add(block{ID: "waits", Title: "Flame graph of the time off the CPU", Flame: frames, Unit: "milliseconds",
			Notes: []string{"Width is time off the CPU, summed over threads. Each path ends in its cause."}})
	}
	return err
}

// frames lists a call tree, whose first column times a factor is the width. It is nil where that has no data.
func (m *maker) frames(columns, levels string, factor float64) ([]frame, error) {
	t, err := m.compute(columns, levels, "max_depth=200")
	if err != nil || t.Total == nil {
		return nil, err
	}
	classes := m.classesByName()
	var frames []frame
	t.Walk(func(row *document.Row, path []*document.Row) {
		f := frame{text.Printable(row.Label), len(path), factor * row.Number(0), cmp.Or(classes[row.Label], "other"),
			text.Printable(row.Remark)}
		if row.Level == "wc" {
			if f.Class = "idle"; len(path) > 1 && path[len(path)-2].Label == document.Exclusive {
				f.Depth--
			}
		}
		if row.Label != document.Exclusive {
			frames = append(frames, f)
		}
	})
	return widest(frames), nil
}

// classesByName colours functions. The profile knows the standard names of MPI's aliases too.
func (m *maker) classesByName() map[string]string {
	classes := map[string]string{}
	for i, group := range m.Run.Groups() {
		classes[m.Run.Functions[i].Name] = classOf(group)
	}
	for _, label := range m.Run.Labels {
		classes[label] = tones[0].Class // regions
	}
	for _, c := range m.Run.Contexts {
		if c.Kind.IsOperation() {
			classes[m.Run.Name(c)] = kernelTone.Class
		}
	}
	for _, t := range m.tables {
		t.Walk(func(row *document.Row, path []*document.Row) {
			if row.Level == "fu" && path[0].Level == "gr" {
				classes[row.Label] = classOf(path[0].Label)
			}
		})
	}
	return classes
}

// widest keeps the widest frames, and of equals the outermost, so that each that is kept has its caller.
func widest(frames []frame) []frame {
	if len(frames) <= mostFrames {
		return frames
	}
	order := func(a, b frame) int { return cmp.Or(cmp.Compare(b.Samples, a.Samples), a.Depth-b.Depth) }
	limit := slices.SortedFunc(slices.Values(frames), order)[mostFrames]
	return slices.DeleteFunc(frames, func(f frame) bool { return order(f, limit) >= 0 })
}
