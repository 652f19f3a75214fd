package page

import (
	"fmt"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

// roofline is the picture that roofline.js draws. Its rates are those of one thread.
type roofline struct {
	Slopes []roof `json:"slopes"` // in GB/s
	Peaks  []roof `json:"peaks"`  // in GFLOP/s
	Dots   []dot  `json:"dots"`   // the hottest first
	Others []dot  `json:"-"`      // the loops that have no place in it
	Legend []tone `json:"-"`
}

type roof struct {
	Name string  `json:"name"`
	Rate float64 `json:"rate"`
}

type dot struct {
	Name      string  `json:"name"`
	Target    string  `json:"target"` // its source, its instructions or its row
	Limit     string  `json:"limit"`
	Class     string  `json:"tone"`
	Why       string  `json:"why"`
	Percent   float64 `json:"percent"`
	Intensity float64 `json:"intensity"` // flops a byte; 0 if it moves no bytes
	GFLOPS    float64 `json:"gflops"`
	Rough     bool    `json:"rough"`
	Absence   string  `json:"-"` // why it has no place
}

// limitTones colours the limits by where the cure lies.
var limitTones = []struct {
	tone
	limits []string
}{
	{tone{Class: "mpi", Name: "memory-bandwidth"}, []string{"memory-bandwidth"}},
	{tone{Class: "sync", Name: "memory-latency, stride"}, []string{"memory-latency", "stride"}},
	{tone{Class: "user", Name: "scalar"}, []string{"scalar"}},
	{tone{Class: "math", Name: "divide, dependency"}, []string{"divide", "dependency"}},
	{tone{Class: "omp", Name: "branches, calls"}, []string{"branches", "calls"}},
	{tone{Class: "io", Name: "peak"}, []string{"peak"}},
	{tone{Class: "other", Name: "unknown"}, []string{"unknown"}},
}

func limitClass(limit string) string {
	for _, t := range limitTones {
		if slices.Contains(t.limits, limit) {
			return t.Class
		}
	}
	return "other"
}

// onlyInExports are the columns of the table of limits that the page leaves out, or has below the loop's name.
var onlyInExports = []string{"why", "wide", "trips", "threads", "file", "line"}

// limits fills the view of the roofline. It follows source, whose lines the dots lead to.
func (m *maker) limits() error {
	at := slices.IndexFunc(m.tables, func(t *document.Table) bool { return t.Name == table.Limits })
	if at < 0 {
		return nil
	}
	t, c := m.tables[at], m.Run.Run.Ceilings
	b := block{ID: "roofs", Title: "Roofline"}
	if c.IsUsable() {
		b.Roofline = m.newRoofline(t, c)
		b.Notes = []string{"Each dot is a loop, as large as its time, and opens its source. Rates are one thread's, under roofs that " +
			"were measured on one core: the better of reading and of STREAM's triad from each level, and the peak in doubles of each " +
			"width. A dot far below its roofs is held back by something else, which its colour tells."}
		b.Notes = append(b.Notes, table.CeilingDoubts(c)...)
		m.view("roofline").add(b)
	}
	return nil
}

func (m *maker) newRoofline(t *document.Table, c *experiment.Ceilings) *roofline {
	r := &roofline{Slopes: []roof{}, Peaks: []roof{}, Dots: []dot{}}
	add := func(roofs *[]roof, name string, rate float64) {
		if rate > 0 {
			*roofs = append(*roofs, roof{name, rate})
		}
	}
	for _, level := range c.Levels {
		add(&r.Slopes, level.Name, max(level.Bandwidth, level.Read))
	}
	const distinct = 0.8 // or it would lie on the roof of memory
	if each := c.Memory().AllBandwidth / float64(max(c.Cores, 1)); each < distinct*c.Memory().Bandwidth {
		add(&r.Slopes, fmt.Sprintf("memory, %d cores busy", c.Cores), each)
	}
	for _, width := range c.Widths {
		add(&r.Peaks, table.WidthName(width.Bits), width.GFLOPS)
	}
	for _, row := range t.Total.Children {
		number := func(key string) float64 { value, _ := t.Cell(row, key).(float64); return value }
		why, _ := t.Cell(row, "why").(string)
		d := dot{Name: row.Label, Target: m.homeOfLoop(t, row), Limit: row.Limit, Class: limitClass(row.Limit), Why: why,
			Percent: number("ti%"), GFLOPS: number("gflops") / max(number("threads"), 1), Rough: row.Mark("gflops") != ""}
		if bytes := number("bytes_per_trip"); bytes > 0 {
			d.Intensity = number("flops_per_trip") / bytes
		}
		switch {
		case d.GFLOPS > 0:
			r.Dots = append(r.Dots, d)
			continue
		case t.Cell(row, "flops_per_trip") == nil:
			d.Absence = "not logged"
		case number("flops_per_trip") == 0:
			d.Absence = "no floating-point work"
		default:
			d.Absence = "trips not counted"
		}
		r.Others = append(r.Others, d)
	}
	for _, kind := range limitTones {
		if slices.ContainsFunc(t.Total.Children, func(row *document.Row) bool { return slices.Contains(kind.limits, row.Limit) }) {
			r.Legend = append(r.Legend, kind.tone)
		}
	}
	return r
}

// homeOfLoop is the best that the page has of a loop: its source, its instructions, or its row.
func (m *maker) homeOfLoop(t *document.Table, row *document.Row) string {
	file, _ := t.Cell(row, "file").(string)
	line, _ := t.Cell(row, "line").(float64)
	if i := slices.IndexFunc(m.listings, func(l document.Listing) bool { return l.Shows(file, int(line)) }); i >= 0 {
		return lineID(i, int(line))
	}
	for i, listing := range m.listings {
		if k := slices.IndexFunc(listing.Assemblies, func(a document.Assembly) bool { return a.Loop == row.Label }); k >= 0 {
			return fmt.Sprintf("code-%d-%d", i, k)
		}
	}
	return "table-" + t.Name
}
