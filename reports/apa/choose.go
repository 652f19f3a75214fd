package apa

import (
	"cmp"
	"fmt"
	"slices"

	"pat/internal/experiment"
)

// Plan is what the second phase should trace, and what it should leave out.
type Plan struct {
	e         *experiment.Experiment
	settings  Settings
	tally     *tally
	functions []choice         // of user code, hottest first
	libraries []choice         // the hot routines of system libraries
	loops     map[int][]choice // the hot loops of each chosen function, hottest first
	unlisted  []choice         // functions too cold to mention
	isTraced  map[int]bool     // of functions
	loopCount int              // of those chosen
	spent     float64          // on counting, in percent of the run
}

// choice is the verdict on a function or a loop.
type choice struct {
	index   int
	percent float64
	reason  string // why it is left out; empty when it is chosen
}

// maxRunnersUp bounds the functions that are listed only for the user to switch on.
const maxRunnersUp = 20

// Choose makes a plan from the samples of an experiment.
func Choose(e *experiment.Experiment, settings Settings) (*Plan, error) {
	t, err := count(e)
	if err != nil {
		return nil, err
	}
	p := &Plan{e: e, settings: settings, tally: t, loops: map[int][]choice{}, isTraced: map[int]bool{}}
	p.chooseCode()
	p.libraries = p.rank(len(e.Functions), func(i int) int64 { return t.functions[i].library })
	p.libraries = slices.DeleteFunc(p.libraries, func(c choice) bool { return c.percent < settings.MinPercent })
	p.libraries = p.libraries[:min(len(p.libraries), maxRunnersUp)]
	return p, nil
}

// rank returns those of n functions or loops that have samples, hottest first.
func (p *Plan) rank(n int, samples func(index int) int64) (choices []choice) {
	for i := range n {
		if samples(i) > 0 {
			choices = append(choices, choice{index: i, percent: p.tally.percent(samples(i))})
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Compare(b.percent, a.percent) })
	return choices
}

// chooseCode goes through functions and loops together, so that the hottest have the first claim on the budget.
func (p *Plan) chooseCode() {
	loops := p.rank(len(p.e.Loops), func(i int) int64 { return p.tally.loops[i].charged })
	s, taken, cumulative, runnersUp := p.settings, 0, 0.0, 0
	for _, c := range p.rank(len(p.e.Functions), func(i int) int64 { return p.tally.functions[i].charged }) {
		for ; len(loops) > 0 && loops[0].percent > c.percent; loops = loops[1:] {
			p.chooseLoop(loops[0])
		}
		f := p.e.Functions[c.index]
		runnerUp := true
		switch {
		case c.percent < s.MinPercent:
			c.reason = fmt.Sprintf("below %s=%g", keyMinPercent, s.MinPercent)
		case taken >= s.MaxCount:
			c.reason = fmt.Sprintf("%s=%d is reached", keyMaxCount, s.MaxCount)
		case cumulative >= s.MaxCumulative:
			c.reason = fmt.Sprintf("%s=%g is reached", keyMaxCumulative, s.MaxCumulative)
		default:
			c.reason, runnerUp = p.objection(f, c.index), false
		}
		if c.reason == "" {
			taken, cumulative, p.isTraced[c.index] = taken+1, cumulative+c.percent, true
		}
		if runnerUp {
			if runnersUp++; runnersUp > maxRunnersUp {
				p.unlisted = append(p.unlisted, c)
				continue
			}
		}
		p.functions = append(p.functions, c)
	}
	for _, c := range loops {
		p.chooseLoop(c)
	}
}

// objection says why a hot function should not be traced, or else charges its cost to the budget.
func (p *Plan) objection(f experiment.Function, index int) string {
	switch {
	case f.Shape.Untraceable != "":
		return "cannot be traced: " + f.Shape.Untraceable
	case isStub(f):
		return "cannot be traced: it is a stub of the linker"
	case f.Size == 0 && !p.e.Run.Imported || !isWritable(f.Symbol):
		return "cannot be traced: its code is not known"
	case f.Size < uint64(p.settings.MinSize) && f.Size > 0:
		return fmt.Sprintf("smaller than %s=%d", keyMinSize, p.settings.MinSize)
	}
	return p.afford("calls", p.tally.functionCost(p.e, index))
}

// afford spends from the half of the overhead limit that is set aside for counting, or says why it cannot.
func (p *Plan) afford(events string, cost float64) string {
	const negligible = 0.01
	budget := p.e.Run.Settings.Percent("PAT_RT_OVERHEAD_LIMIT") / 2
	switch {
	case cost > budget:
		return fmt.Sprintf("too short: counting its %s would add about %.2g%% to the run, so sampling covers it",
			events, min(cost, 99))
	case cost > negligible && p.spent+cost > budget:
		return fmt.Sprintf("too short: counting its %s would add about %.2g%%, and hotter code has used up the %g%% allowed",
			events, cost, budget)
	}
	p.spent += cost
	return ""
}

// chooseLoop comes after the verdict on the loop's function, which is at least as hot.
func (p *Plan) chooseLoop(c choice) {
	loop := p.e.Loops[c.index]
	if !p.isTraced[loop.Function] || c.percent < p.settings.MinPercent || !isWritable(loop.Name) {
		return
	}
	if p.loopCount >= p.settings.MaxCount {
		c.reason = fmt.Sprintf("%s=%d is reached", keyMaxCount, p.settings.MaxCount)
	} else if c.reason = p.afford("entries", p.tally.loopCost(p.e, c.index)); c.reason == "" {
		p.loopCount++
	}
	p.loops[loop.Function] = append(p.loops[loop.Function], c)
}
