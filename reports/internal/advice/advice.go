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
)

// Judge returns a run's verdict and its findings, of which there is at least one. An imported profile has no verdict.
func (s *Survey) Judge(ctx context.Context) (*document.Verdict, []document.Finding, error) {
	r, err := s.conclude(ctx)
	if err != nil {
		return nil, nil, err
	}
	savings := r.apply(faults)
	savings = slices.DeleteFunc(savings, func(f document.Finding) bool { return f.Seconds < leastSeconds })
	slices.SortStableFunc(savings, func(a, b document.Finding) int { return cmp.Compare(b.Seconds, a.Seconds) })
	if len(savings) == 0 && fewSamples(r) == nil && openWait(r) == nil {
		savings = []document.Finding{healthy(r)}
	}
	return r.verdict(), slices.Concat(r.apply(doubts), savings, r.apply(remarks)), nil
}

// healthy claims less where an efficiency is low, as it is on a busy machine, or where there are only samples.
func healthy(r *run) document.Finding {
	if r.Run.Imported {
		return document.Finding{Kind: document.Healthy, Title: "No fault of the program stands out",
			Text: "A pprof profile holds only samples, so the rules for waits, files and the kernel had nothing to judge."}
	}
	if r.hasCostlyWrappers() {
		return document.Finding{Kind: document.Healthy, Title: "No fault of the program stands out",
			Text: "Counting library calls swells their callers, so loops and short functions were not judged. Sample for that."}
	}
	if slices.ContainsFunc(r.efficiencies(), func(e document.Efficiency) bool { return e.Low }) {
		return document.Finding{Kind: document.Healthy, Title: "No fault of the program stands out",
			Text: "An efficiency is low, but no rule can lay that to one cause in the program."}
	}
	return document.Finding{Kind: document.Healthy, Title: "The program looks healthy",
		Text: "No rule found a fault worth fixing. Further gains lie in what its hottest functions do."}
}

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
	for _, rule := range slices.Concat(doubts, faults, remarks) {
		least := ""
		if rule.least > 0 {
			least = percent(rule.least)
		}
		list = append(list, Rule{rule.kind, rule.when, rule.saving, least, rule.table})
	}
	return list
}
