package advice

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

// causesNamed is how many of the worst causes are read again, to find their functions.
const causesNamed = 10

// culprit is the code in which a cause has its extra work. Its function is none where no one stands out.
type culprit struct {
	*cause
	function, caller int32
	spot
	own, theirs float64 // its time on the cause's PE, and on the one that waited most for it
}

// findCulprits follows the waits for messages back.
func (r *run) findCulprits(ctx context.Context) error {
	r.causes = r.findCauses()
	for _, c := range r.causes[:min(len(r.causes), causesNamed)] {
		if c.seconds() < r.causes[0].seconds()/100 {
			break
		}
		found, err := r.findCulprit(ctx, c)
		if err != nil {
			return err
		}
		r.culprits = append(r.culprits, found)
	}
	return nil
}

func (r *run) findCulprit(ctx context.Context, c *cause) (culprit, error) {
	own, err := r.wallProfile(ctx, c.pe)
	if err != nil {
		return culprit{}, err
	}
	theirs, err := r.wallProfile(ctx, c.nearest)
	return r.culpritOf(c, own, theirs), err
}

// wallProfile reads a PE again, for its seconds in each context outside MPI.
func (r *run) wallProfile(ctx context.Context, p *pe) (map[experiment.ContextID]float64, error) {
	seconds := map[experiment.ContextID]float64{}
	return seconds, cmp.Or(ctx.Err(), r.Blocks[p.block].Values(func(process int, values []experiment.Value) error {
		for i := 0; process == p.process && i < len(values); i++ {
			if wall := p.wall(r.effortOf(p, process, values[i])); wall != 0 {
				seconds[values[i].Context] += wall
			}
		}
		return nil
	}))
}

// userCallers lists the user's functions on a path, from the innermost outwards. What a header inlined is left out.
func (r *run) userCallers(id experiment.ContextID) (functions []int32) {
	for ; id != none; id = r.Contexts[id].Parent {
		if function := r.sites[id].written; function != none && !slices.Contains(functions, function) {
			functions = append(functions, function)
		}
	}
	return functions
}

func (r *run) callsMPI(function int32) bool {
	isInside := make([]bool, len(r.Contexts))
	for id := 1; id < len(isInside); id++ {
		s := &r.sites[id]
		if isInside[id] = isInside[r.Contexts[id].Parent] || s.function == function; isInside[id] && s.activity.IsMPI() {
			return true
		}
	}
	return false
}

// culpritOf starts from the function with the most extra time of its own. If that is a helper which all ranks use, the
// caller that has the extra time but less else is the better answer. So is one that it was inlined into,
// unless that drives the messages too, as main does.
func (r *run) culpritOf(c *cause, own, theirs map[experiment.ContextID]float64) culprit {
	more := make([]float64, len(r.Contexts))
	inclusive := [2]map[int32]float64{{}, {}}
	for side, seconds := range [...]map[experiment.ContextID]float64{own, theirs} {
		for id := range experiment.ContextID(len(more)) {
			if amount := seconds[id]; amount != 0 {
				more[id] += amount * [...]float64{1, -1}[side]
				for _, function := range r.userCallers(id) {
					inclusive[side][function] += amount
				}
			}
		}
		// The sleeps between polls come off in another context, and never quite cancel.
		maps.DeleteFunc(inclusive[side], func(_ int32, seconds float64) bool { return seconds < 0 })
	}
	found := culprit{cause: c, function: none, caller: none, spot: spot{none, none, none}}
	leaves := r.ranking(more, anywhere, func(s *site) int32 { return s.written })
	if len(leaves) == 0 || leaves[0].seconds < c.nearestWait/4 {
		return found
	}
	hottest := experiment.ContextID(none)
	for id := range experiment.ContextID(len(more)) {
		if r.sites[id].written == leaves[0].index && (hottest == none || more[id] > more[hottest]) {
			hottest = id
		}
	}
	path, chosen := r.userCallers(hottest), 0
	for i, function := range path {
		extra := inclusive[0][function] - inclusive[1][function]
		theirs, theirsSoFar := inclusive[1][function], inclusive[1][path[chosen]]
		isHost := chosen == 0 && function == r.sites[hottest].function && theirs <= 1.25*theirsSoFar && !r.callsMPI(function)
		if extra > leaves[0].seconds/2 && (theirs < 0.8*theirsSoFar || isHost) {
			chosen = i
		}
	}
	found.function, found.own, found.theirs = path[chosen], inclusive[0][path[chosen]], inclusive[1][path[chosen]]
	if chosen+1 < len(path) {
		found.caller = path[chosen+1]
	}
	for r.sites[hottest].written != found.function {
		hottest = r.Contexts[hottest].Parent
	}
	found.spot = r.sites[hottest].spot
	return found
}

// explainedWait is the waiting for messages that some rank's extra work caused.
func (r *run) explainedWait() float64 {
	return ratio(sum(r.causes, (*cause).seconds), float64(len(r.pes)))
}

// fellows lists the causes that have their extra work where the worst has, and that one first.
func (r *run) fellows() []*cause {
	worst := r.causes[0]
	function, _ := r.surplus(worst.pe, worst.nearest)
	return filter(r.causes, func(c *cause) bool {
		theirs, _ := r.surplus(c.pe, c.nearest)
		return c == worst || function != none && theirs == function && c.nearestWait >= worst.nearestWait/10
	})
}

// lateRank names the work that others wait for. It stands for rankImbalance too, where both are about one PE.
func lateRank(r *run) *document.Finding {
	f, _ := r.judgeLateRank()
	return f
}

func (r *run) judgeLateRank() (f *document.Finding, isImbalance bool) {
	if len(r.culprits) == 0 || slices.Contains(r.slow.nodes, r.culprits[0].node) {
		return nil, false
	}
	worst, fellows := r.culprits[0], r.fellows()
	caused, direct := sum(fellows, (*cause).seconds), sum(fellows, func(c *cause) float64 { return c.direct })
	f = &document.Finding{Seconds: caused / float64(len(r.pes)), Command: r.report("-O mpi_wait"), Place: r.place(worst.spot),
		Advice: "Divide that work more evenly among the ranks, or send before it; the MPI calls that wait are not at fault."}
	for _, c := range fellows {
		f.PEs = append(f.PEs, c.number)
	}
	if busiest := r.slowest.pes[0]; slices.Contains(f.PEs, busiest.number) {
		imbalance := busiest.useful() - r.mean.useful()
		if f.Seconds < imbalance/4 { // most of that waiting is in collectives
			return nil, false
		}
		f.Seconds, isImbalance = max(f.Seconds, imbalance), true
	}
	who := "PE " + count(float64(worst.number))
	f.Title = "Ranks wait for " + who
	if worst.function == none {
		f.Text = sprintf("%s works for %s and PE %d for %s. No one function holds a quarter of the excess.", who,
			duration(worst.useful()), worst.nearest.number, duration(worst.nearest.useful()))
	} else {
		f.Title = sprintf("Ranks wait for %s on %s", r.name(worst.function), who)
		f.Text = sprintf("%s spends %s in %s, against %s on PE %d, which waits for it.", who, duration(worst.own),
			r.nameWithCaller(worst), duration(worst.theirs), worst.nearest.number)
	}
	if len(fellows) > 1 {
		f.Title += sprintf(" and %s", text.Counted(len(fellows)-1, "other"))
		f.Text += sprintf(" The same goes for PE %s.", enumerate(f.PEs[1:], func(pe int) string { return count(float64(pe)) }))
	}
	f.Text += sprintf(" That makes %s wait %s in all in sends and receives", text.Counted(max(int(sum(fellows,
		func(c *cause) float64 { return float64(c.waiters) })), 1), "PE"), duration(caused))
	if worst.hops > 1 {
		f.Text += sprintf(": %s directly, and %s through neighbours, up to %s steps away", duration(direct),
			duration(caused-direct), count(float64(worst.hops)))
	}
	f.Text += "."
	return f, isImbalance
}

func (r *run) nameWithCaller(c culprit) string {
	if c.caller == none {
		return r.name(c.function)
	}
	return sprintf("%s, called from %s", r.name(c.function), r.name(c.caller))
}

// WaitCauses fills in the table of that name, once the values have been read.
func (s *Survey) WaitCauses(ctx context.Context, t *document.Table) error {
	r, err := s.conclude(ctx)
	if err != nil {
		return err
	}
	seconds := func(key, heading, about string) document.Column {
		return document.Column{Key: key, Heading: heading, Unit: document.Seconds, Decimals: 6, About: about}
	}
	t.Levels, t.Options = []document.Level{{Key: "pe", Heading: "PE"}, {Key: "fu", Heading: "Function"}}, "-O "+table.WaitCauses
	t.Columns = []document.Column{
		{Key: "caused%", Heading: "Wait%", Unit: document.Percent, Decimals: 1, About: "the share of all waiting for messages"},
		seconds("caused", "Wait Caused", "the waiting of other PEs, summed"),
		seconds("direct", "Direct", "that of the PEs which waited for this one"),
		seconds("passed_on", "Passed On", "that of the PEs which waited for those"),
		seconds("extra", "Extra Time", "the function's time, less that on the PE which waited most for it")}
	t.Notes = t.Notes[:min(len(t.Notes), 1)] // the others are about the engine's own columns
	all := sum(r.pes, func(p *pe) float64 { return p.messageWait })
	if t.Total, t.Missing = nil, cmp.Or(t.Missing, "No PE waited for a message."); all == 0 {
		return nil
	}
	row := func(label, level string, causes ...*cause) *document.Row {
		caused, direct := sum(causes, (*cause).seconds), sum(causes, func(c *cause) float64 { return c.direct })
		return &document.Row{Label: label, Level: level, Cells: []any{100 * caused / all, caused, direct, caused - direct, nil}}
	}
	t.Total, t.Missing = &document.Row{Label: "Total", Level: "to", Cells: []any{100.0, all, nil, nil, nil}}, ""
	for _, c := range r.culprits {
		of := row(sprintf("pe.%d", c.number), "pe", c.cause)
		if c.function != none {
			of.Children = []*document.Row{row(r.name(c.function), "fu", c.cause)}
			of.Children[0].Cells[4] = c.own - c.theirs
		}
		t.Total.Children = append(t.Total.Children, of)
	}
	if others := r.causes[len(r.culprits):]; len(others) > 0 {
		t.Total.Children = append(t.Total.Children, row("("+text.Counted(len(others), "other PE")+")", "pe", others...))
	}
	rest := max(all-sum(r.causes, (*cause).seconds), 0)
	t.Total.Children = append(t.Total.Children,
		&document.Row{Label: "(no extra work)", Level: "pe", Cells: []any{100 * rest / all, rest, nil, nil, nil}})
	return nil
}
