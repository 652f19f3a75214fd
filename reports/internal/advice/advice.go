// Package advice says where a run's time went, and what to fix first. docs/advice.md describes the rules.
//
// A survey shares the tables' reading of the values (reader.go), and keeps a few sums for each PE, call site and region.
// The rules read only those.
package advice

import (
	"cmp"
	"context"
	"slices"

	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

var allFaults = slices.Concat(faults, traceFaults, deviceFaults)

// Judge returns a run's verdict and its findings, of which there is at least one. An imported profile has no verdict.
func (s *Survey) Judge(ctx context.Context) (*document.Verdict, []document.Finding, error) {
	r, err := s.conclude(ctx)
	if err != nil {
		return nil, nil, err
	}
	first, priced, rest := r.judgeCode()
	savings := slices.DeleteFunc(r.apply(allFaults), func(f document.Finding) bool { return f.Seconds < leastSeconds })
	savings = append(savings, priced...)
	slices.SortStableFunc(savings, func(a, b document.Finding) int { return cmp.Compare(b.Seconds, a.Seconds) })
	findings := slices.Concat(first, savings, rest)
	if fewSamples(r) == nil && openWait(r) == nil {
		findings = append(findings, r.sumUp(len(findings) > 0)...)
	}
	return r.verdict(), slices.Concat(r.apply(doubts), findings, r.apply(remarks)), nil
}

// NotJudged is the kind of the finding that says what the rules could not see into.
const NotJudged = "not-judged"

func (r *run) apply(rules []rule) (findings []document.Finding) {
	for _, rule := range rules {
		f := rule.judge(r)
		if f == nil || r.share(f.Seconds) < rule.least {
			continue
		}
		f.Seconds = min(f.Seconds, r.bound(rule.of))
		f.Kind, f.Percent, f.Table = rule.kind, 100*r.share(f.Seconds), cmp.Or(f.Table, rule.table)
		settle(f)
		findings = append(findings, *f)
	}
	return findings
}

// Rule describes a rule for the manual.
type Rule struct{ Kind, When, Saving, Least, Table string }

// Rules lists the rules, in the order in which they are applied.
func Rules() (list []Rule) {
	add := func(rules []rule) {
		for _, rule := range rules {
			least := ""
			if rule.least > 0 {
				least = percent(rule.least)
			}
			list = append(list, Rule{rule.kind, rule.when, rule.saving, least, rule.table})
		}
	}
	add(slices.Concat(doubts, allFaults))
	for _, rule := range codeRules {
		list = append(list, Rule{rule.kind, rule.when, rule.saving, percent(leastGain), rule.table})
	}
	list = append(list, Rule{Kind: document.Healthy, Table: table.Limits,
		When: sprintf("There is no other finding, and loops that would keep %s of their time at their ceilings have %s of the computing",
			percent(nearCeiling), percent(mostCode))},
		Rule{Kind: NotJudged, When: sprintf("No limit is known for %s of the run, or there is no other finding. It says why", percent(1-mostCode))})
	add(remarks)
	return list
}
