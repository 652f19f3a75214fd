// Package compare sets runs side by side. Functions and loops are matched by name, so the runs may be of different builds.
package compare

import (
	"context"
	"fmt"
	"math"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

// Options says how runs are read and shown.
type Options struct {
	Prune        bool
	NoThresholds bool
	Weak         bool // the problem grows with the cores
	Progress     func(step string, done, total int)
}

// threshold is the share of a run below which a row is left out.
const threshold = 0.0095

// amount is the time of a function or a loop in one run, as a mean over its PEs.
type amount struct {
	seconds  float64
	variance float64 // of seconds, from sampling
	calls    float64
}

func (a amount) plus(b amount) amount {
	return amount{a.seconds + b.seconds, a.variance + b.variance, a.calls + b.calls}
}

// profile is what is compared of one run.
type profile struct {
	summary.Run
	name      string // "A", "B" and so on
	total     amount
	functions map[string]amount
	loops     map[string]amount
	waits     breakdown // time off the CPU, by function and cause
	kernels   breakdown // and copies, on devices
	limits    *document.Table
	elapsed   float64 // of the slowest PE; the total where that is unknown
	hasWall   bool    // elapsed is known
	pes       int
	threads   float64 // of one PE
	warnings  []document.Message
}

// read measures the runs by their traced times if all have them, and else by their samples.
func read(ctx context.Context, runs []summary.Run, options Options) (profiles []*profile, traced bool, err error) {
	traced = !slices.ContainsFunc(runs, func(r summary.Run) bool { return r.Run.MainMetric().IsSampled() })
	functions, loops := "sa,sum_sa", "LS,sum_LS"
	if traced {
		functions, loops = "ti,sum_sa,tr", "LT,sum_LS,Lc@"
	}
	limits, err := table.Named(table.Limits, table.Request{NoThresholds: true})
	if err != nil {
		return nil, false, err
	}
	for i, run := range runs {
		tables, err := table.New(run.Experiment, run.Machine, options.Prune, options.Progress).Compute(ctx,
			table.MustParse(functions, "fu"), table.MustParse(loops, "lo=/LOOP/"),
			table.MustParse("max_pt,nt", "to"), summary.StacksSpec(), table.MustParse("bl", "uf,wc"), limits,
			table.MustParse("At,An", "ke"))
		if err != nil {
			return nil, false, err
		}
		if tables[0].Total == nil {
			return nil, false, fmt.Errorf("%s has nothing to compare. %s", run.Path, tables[0].Missing)
		}
		p := &profile{Run: run, name: string(rune('A' + i%26)), pes: max(run.Run.PEs, run.Recorded()), threads: 1}
		if i >= 26 {
			p.name += fmt.Sprint(i / 26)
		}
		p.total = p.amount(tables[0].Total, traced)
		p.functions, p.loops, p.elapsed = p.amounts(tables[0], traced), p.amounts(tables[1], traced), p.total.seconds
		if whole := tables[2].Total; whole != nil && whole.Number(0) > 0 {
			p.elapsed, p.threads, p.hasWall = whole.Number(0), whole.Number(1), true
		}
		p.limits = tables[5]
		p.readWaits(tables[4])
		p.readKernels(tables[6])
		p.warnings = run.Warnings(summary.ReadStacks(tables[3]), tables[:1:1])
		if queued := run.Machine.QueuedShare(); queued > machine.Busy {
			p.warnings = append(p.warnings, document.Message{Kind: "busy-machine", Text: fmt.Sprintf(
				"The program waited for a core %.0f%% of the time. On a busy machine even CPU times grow, "+
					"so measure again on a quiet one.",
				100*queued)})
		}
		profiles = append(profiles, p)
	}
	return profiles, traced, nil
}

func (p *profile) amounts(t *document.Table, traced bool) map[string]amount {
	amounts := map[string]amount{}
	t.Walk(func(row *document.Row, path []*document.Row) {
		if len(path) == 1 {
			amounts[row.Label] = amounts[row.Label].plus(p.amount(row, traced))
		}
	})
	return amounts
}

// amount takes a count of samples as a Poisson variable, whose variance is the count.
func (p *profile) amount(row *document.Row, traced bool) amount {
	interval := p.Run.Run.TimeOf(experiment.Samples).Seconds()
	variance := row.Number(1) * math.Pow(interval/float64(p.Recorded()), 2)
	switch {
	case !traced:
		return amount{seconds: row.Number(0) * interval, variance: variance}
	case row.Estimated:
		return amount{row.Number(0), variance, row.Number(2)}
	}
	return amount{seconds: row.Number(0), calls: row.Number(2)}
}

// newDocument names the runs, and passes on their warnings.
func newDocument(profiles []*profile) *document.Document {
	d := &document.Document{}
	var runs []map[string]any
	for _, p := range profiles {
		runs = append(runs, map[string]any{"name": p.name, "path": p.Path, "pes": p.pes, "elapsed": p.elapsed})
		d.Header = append(d.Header, document.Fact{Label: "Run " + p.name,
			Text: fmt.Sprintf("%s  (%s, %s)", p.Path, p.Run.Run.Mode, text.Counted(p.pes, "PE"))})
		for _, warning := range p.warnings {
			warning.Text = "Run " + p.name + ": " + warning.Text
			d.Warnings = append(d.Warnings, warning)
		}
	}
	d.Header = append(d.Header, document.Fact{Key: "runs", Value: runs})
	return d
}

func measureNote(traced bool) string {
	if traced {
		return "Times are traced seconds, as means over PEs."
	}
	return "Times are CPU seconds from samples, as means over PEs; they leave out sleeping and waiting."
}

// timeName is what the tables of functions measure.
func timeName(traced bool) string {
	if traced {
		return "Traced Time"
	}
	return "CPU Time"
}

func seconds(key, heading string) document.Column {
	return document.Column{Key: key, Heading: heading, Unit: document.Seconds, Decimals: 6}
}

func percent(key, heading string) document.Column {
	return document.Column{Key: key, Heading: heading, Unit: document.Percent, Decimals: 1}
}

// ratio gives a cell that is unknown when there is nothing to divide by.
func ratio(a, b float64) any {
	if b <= 0 {
		return nil
	}
	return a / b
}
