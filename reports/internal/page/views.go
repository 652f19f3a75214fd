package page

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"pat/reports/internal/document"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

// Input is what the page of one run is made from.
type Input struct {
	Run      summary.Run
	Engine   *table.Engine
	Document *document.Document // the default report
	Request  table.Request      // what the options say of every table
	Settings []string           // the keys of -s that the pictures obey too
	Asked    []*document.Table  // the tables that the options name
}

// homes says which view holds a predefined report. Those that match no pattern go to the view of the run.
var homes = []struct{ view, patterns string }{
	{"devices", "acc*"},
	{"source", "*profile+src source"},
	{"balance", "load_balance* load_imbalance* profile_max profile_pe* profile_th* thread_times omp* affinity"},
	{"functions", "profile samp_profile profile_inclusive profile+hwpc call* traced_functions events*"},
	{"loops", "*loop*"},
	{"roofline", "limits mem_bw"},
	{"messages", "mpi_*"},
	{"trace", "critical_path"},
	{"files", "read_stats write_stats"},
	{"waiting", "blocked locks idle"},
}

func homeOf(name string) string {
	for _, home := range homes {
		for pattern := range strings.FieldsSeq(home.patterns) {
			if matched, _ := path.Match(pattern, name); matched {
				return home.view
			}
		}
	}
	return "run"
}

// maker makes the page of one run.
type maker struct {
	Input
	ctx      context.Context
	views    []*view
	tables   []*document.Table // the predefined ones
	bins     table.Bins
	listings []document.Listing
}

// mostBins bounds the ranks along an edge of a picture.
const mostBins = 64

// New makes the page of a run.
func New(ctx context.Context, in Input) (*Page, error) {
	m := &maker{Input: in, ctx: ctx, bins: table.NewBins(in.Run.Experiment, mostBins), views: []*view{
		{ID: "overview", Title: "Overview"},
		{ID: "functions", Title: "Functions", Search: true},
		{ID: "devices", Title: "Devices", Search: true},
		{ID: "loops", Title: "Loops", Search: true},
		{ID: "roofline", Title: "Roofline"},
		{ID: "flame", Title: "Flame graph", Search: true},
		{ID: "source", Title: "Source"},
		{ID: "balance", Title: "Balance"},
		{ID: "messages", Title: "Messages"},
		{ID: "time", Title: "Time"},
		{ID: "trace", Title: "Trace"},
		{ID: "waiting", Title: "Waiting", Search: true},
		{ID: "files", Title: "Files", Search: true},
		{ID: "run", Title: "Run"},
		{ID: "asked", Title: "Your tables", Search: true},
	}}
	for _, step := range []func() error{m.computeTables, m.flame, m.source, m.limits, m.balance, m.messages, m.activity, m.trace} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	m.view("run").add(block{ID: "facts", Title: "What ran where", Facts: slices.Concat(m.Document.Header, m.Document.Details)})
	for _, t := range m.tables {
		m.view(homeOf(t.Name)).add(tableBlock(t, "table-"+t.Name))
	}
	if err := cmp.Or(m.waitingFlame(), m.deviceFlames()); err != nil {
		return nil, err
	}
	for i, t := range m.Asked {
		m.view("asked").add(tableBlock(t, fmt.Sprint("asked-", i+1)))
	}
	m.overview()
	return &Page{Title: path.Base(m.Run.Run.Original), Subtitle: m.subtitle(),
		Views: slices.DeleteFunc(m.views, func(v *view) bool { return len(v.Blocks) == 0 })}, nil
}

func (m *maker) view(id string) *view {
	return m.views[slices.IndexFunc(m.views, func(v *view) bool { return v.ID == id })]
}

func (m *maker) traced() bool { return !m.Run.Run.MainMetric().IsSampled() }

// compute gives one of the tables that pictures are drawn from.
func (m *maker) compute(columns, levels string, settings ...string) (*document.Table, error) {
	tables, err := m.Engine.Compute(m.ctx, table.MustParse(columns, levels, slices.Concat(m.Settings, settings)...))
	if err != nil {
		return nil, err
	}
	return tables[0], nil
}

// wanted lists the tables that the page has beyond the default report's, or in a longer form, each with its settings.
func (m *maker) wanted() []string {
	wanted := []string{"samp_profile min_sa_pct=0.02", "profile_inclusive min_it_pct=0.1", "samp_loops min_sa_pct=0.05"}
	if m.traced() {
		wanted = slices.Insert(wanted, 0, "profile min_ti_pct=0.001", "loop_times min_LT_pct=0.01")
		wanted = append(wanted, table.Limits, "mem_bw")
		if m.Run.Run.PEs == 1 {
			wanted[len(wanted)-1] += " pe=HIDE"
		}
	}
	if m.Run.UsesDevices() {
		wanted = append(wanted, table.Devices+" dv=[max32,median,min32]", table.Accelerator+" min_At_pct=0.1", table.DeviceIdle, table.DeviceSyncs)
	}
	if m.Run.Run.PEs > 1 {
		wanted = append(wanted, "load_balance_function")
	}
	return append(wanted, "mpi_time", "mpi_wait", "critical_path", "omp", "omp_threads", "read_stats fi=[max1000]", "write_stats fi=[max1000]",
		"blocked min_bl_pct=0.1", "locks min_bh_pct=0.1", "idle")
}

// computeTables gathers the wanted tables, the default report's, and the evidence of the findings.
func (m *maker) computeTables() error {
	var specs []*table.Spec
	has := map[string]bool{}
	ask := func(name string, settings ...string) error {
		presets, err := table.Presets(name, false)
		for _, preset := range presets {
			request := m.Request
			request.Preset, request.Settings, request.Title = preset, slices.Concat(settings, request.Settings), ""
			spec, err := table.Parse(request)
			if err != nil {
				return err
			}
			if !has[preset.Name()] {
				specs, has[preset.Name()] = append(specs, spec), true
			}
		}
		return err
	}
	for _, wanted := range m.wanted() {
		words := strings.Fields(wanted)
		if err := ask(words[0], words[1:]...); err != nil {
			return err
		}
	}
	// The view of the source says what the table of lines would.
	rest := slices.DeleteFunc(slices.Clone(m.Document.Tables), func(t *document.Table) bool {
		return has[t.Name] || t.Name == "samp_profile+src"
	})
	for _, t := range rest {
		has[t.Name] = true
	}
	for _, f := range m.Document.Findings {
		if f.Table == "" {
			continue
		}
		if err := ask(f.Table); err != nil {
			return err
		}
	}
	tables, err := m.Engine.Compute(m.ctx, specs...)
	if err != nil {
		return err
	}
	if tables[0].Total == nil {
		m.view("functions").add(tableBlock(tables[0], "no-profile"))
	}
	m.tables = slices.DeleteFunc(append(tables, rest...), func(t *document.Table) bool { return t.Total == nil })
	return nil
}
