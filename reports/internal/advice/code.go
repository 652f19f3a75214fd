package advice

// The rules for code give savings as they would be on a quiet machine. Where the evidence bounds no saving, a finding
// promises none, and is still raised if its code is hot.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// lead is a finding on code.
type lead struct {
	document.Finding
	about     float64 // the time of that code
	inKernel  bool    // its saving may take in the kernel's time, as for the page faults of a copy
	overrides bool    // little else is worth doing before it, if that is most of the run
}

// ofQuiet gives some seconds as a share of the run, less its wait for a core.
func (r *run) ofQuiet(seconds float64) float64 {
	return min(ratio(seconds, r.mean.elapsed-r.mean.queued), 1)
}

func (r *run) isWorthIt(gain float64) bool {
	return r.ofQuiet(gain) >= leastGain && gain >= leastSeconds
}

// judgeCode returns the findings that go before all faults, those that have a saving, and the rest.
func (r *run) judgeCode() (first, priced, rest []document.Finding) {
	var leads []*lead
	for _, rule := range codeRules {
		l := rule.judge(r)
		if l == nil {
			continue
		}
		if l.Seconds = min(l.Seconds, r.mean.compute+pick(l.inKernel, r.mean.kernel, 0)); !r.isWorthIt(l.Seconds) {
			l.Seconds = 0
		}
		if l.Seconds > 0 || r.ofQuiet(l.about) >= hotCode && l.about >= leastSeconds {
			l.Kind, l.Percent, l.Table = rule.kind, 100*r.share(l.Seconds), cmp.Or(l.Table, rule.table)
			settle(&l.Finding)
			leads = append(leads, l)
		}
	}
	slices.SortStableFunc(leads, func(a, b *lead) int { return cmp.Compare(b.about, a.about) })
	for _, l := range leads {
		switch {
		case l.Seconds > 0:
			priced = append(priced, l.Finding)
		case l.overrides && r.ofQuiet(l.about) > 0.5:
			first = append(first, l.Finding)
		default:
			rest = append(rest, l.Finding)
		}
	}
	return first, priced, rest
}

// hasCostlyWrappers tells whether many samples of user code are really Pat's, for counting the library calls made there.
func (r *run) hasCostlyWrappers() bool {
	return slices.ContainsFunc(r.Notes, func(n experiment.Note) bool { return n.Kind == experiment.CostlyWrappers })
}

func (r *run) isUnoptimised(function int32) bool {
	if _, found := r.unoptimised[function]; !found {
		r.unoptimised[function] = r.compilerOf(function).isUnoptimised()
	}
	return r.unoptimised[function]
}

// ownCode ranks the optimised user code.
func (r *run) ownCode(indexOf func(*site) int32) []ranked {
	if r.hasCostlyWrappers() {
		return nil
	}
	return r.ranking(r.seconds, func(s *site) bool { return s.activity == experiment.InUserCode && !r.isUnoptimised(s.function) }, indexOf)
}

func seconds(t ranked) float64 { return t.seconds }

// isSure tells whether some seconds of samples are enough to blame code on.
func (r *run) isSure(seconds float64) bool {
	return seconds*ratio(r.samplesIn(anywhere), r.secondsIn(anywhere)) >= namedSamples
}

// lineName is short, since a finding lists several.
func (r *run) lineName(line int) string {
	return sprintf("%s:%d", path.Base(r.Lines[line].File), r.Lines[line].Number)
}

func (r *run) loopName(index int) string {
	if line := r.Loops[index].Line; line != none {
		return r.lineName(line)
	}
	return r.Loops[index].Name
}

func (r *run) loopPlace(index int) *document.Place {
	return r.placeOf(r.Loops[index].Function, r.Loops[index].Line)
}

// sourceOf returns the text of a line, if it is kept.
func (r *run) sourceOf(line int32) string {
	for i := range r.Sources {
		if s := &r.Sources[i]; line != none && s.File == r.Lines[line].File && !s.Newer {
			text, _ := s.Text(r.Lines[line].Number)
			return text
		}
	}
	return ""
}

// sentences joins those that are not empty.
func sentences(list ...string) string {
	return strings.Join(filter(list, func(s string) bool { return s != "" }), " ")
}
