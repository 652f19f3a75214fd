package advice

import (
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/limits"
)

func (r *run) isTiny(function int) bool {
	shape := r.Functions[function].Shape
	return shape.Instructions > 0 && shape.Instructions <= tinyFunction && shape.Loops == 0 && shape.Calls == 0
}

// inliningGain is the price of the calls that logged loops made of some functions. A core hides that price behind a chain
// that runs through the callee, so a loop with a recurrence gains nothing that is sure.
func (r *run) inliningGain(functions []ranked) (gain float64) {
	for _, l := range r.hotLoops {
		if l.Limit != limits.Calls || l.Work == nil || l.Work.Recurrence {
			continue
		}
		inlined := sum(l.Callees, func(c limits.Callee) float64 {
			if slices.ContainsFunc(functions, func(t ranked) bool { return int(t.index) == c.Function }) {
				return c.Seconds
			}
			return 0
		})
		gain += (l.Seconds - l.Ceiling) * ratio(inlined, sum(l.Callees, func(c limits.Callee) float64 { return c.Seconds }))
	}
	return gain
}

func (r *run) fileOf(function int32) string {
	if line := r.Functions[function].Line; line != none {
		return r.Lines[line].File
	}
	return ""
}

func tinyCalls(r *run) *lead {
	functions := filter(r.ownCode(byFunction), func(t ranked) bool {
		return r.isTiny(int(t.index)) && r.ofQuiet(t.seconds) >= limits.HotShare
	})
	l := &lead{about: sum(functions, seconds)}
	if !r.isSure(l.about) {
		return nil
	}
	hottest, callers := functions[0].index, make([]float64, len(r.seconds))
	for id, s := range r.sites {
		if s.function == hottest && s.activity == experiment.InUserCode {
			callers[s.caller] += r.seconds[id]
		}
	}
	caller := r.hottestSpot(callers, anywhere)
	l.Title, l.Place, l.Seconds = "Tiny hot calls to "+r.name(hottest), r.place(caller), r.inliningGain(functions)
	l.Text = sprintf("A call can cost as much as the work in %s.", enumerate(functions, func(t ranked) string {
		return sprintf("%s (%s, %s of the run)", r.name(t.index),
			text.Counted(r.Functions[t.index].Shape.Instructions, "instruction"), percent(r.ofQuiet(t.seconds)))
	}))
	if l.Seconds > 0 {
		l.Text += " The saving is the price of the calls alone, by their number."
	} else {
		l.Text += " Inlining gains little if that waits for memory or for its last result, so no saving is promised."
	}
	switch c := r.compilerOf(hottest); {
	case caller.function != none && r.Functions[caller.function].Module != r.Functions[hottest].Module:
		l.Advice = "It lies in another library than its caller, so no flag can inline it. Move it to a header."
	case strings.HasPrefix(r.Functions[hottest].Producer, "GNU GIMPLE") || c.last("-flto") != "" ||
		caller.function != none && r.fileOf(hottest) != "" && r.fileOf(hottest) == r.fileOf(caller.function):
		l.Advice = "The compiler saw it and kept the call. Call it by name rather than through a pointer, and declare it static inline."
		if c.has("-fPIC") || c.has("-fpic") {
			l.Remedies = rebuild("Inline within a library", c.lacking("-fno-semantic-interposition"))
			l.Advice = sentences(l.Advice, r.addFlags(l.Remedies))
		}
	default:
		l.Remedies = rebuild("Inline across files", c.acrossFiles())
		l.Advice = sprintf("Its caller is in another file. Compile and link with %s, or move it to that file or a header.", l.Remedies[0].Words())
	}
	return l
}
