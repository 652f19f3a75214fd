package stacks

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pat/internal/text"
)

// Text returns where the processes are, the odd ones first, and then the merged tree.
func (j *Job) Text() []byte {
	members, names := j.members()
	out := bytes.NewBuffer(j.summary(members, names))
	var main, others tree
	for _, m := range members {
		for _, stack := range m.Main {
			main.add(m.number, stack)
		}
		for _, stack := range m.Others {
			others.add(m.number, stack)
		}
	}
	fmt.Fprint(out, "\nMerged stacks, each caller above what it called:\n")
	main.write(out, "", names)
	if len(others.children) > 0 {
		fmt.Fprint(out, "\nOther threads:\n")
		others.write(out, "", names)
	}
	if notes := j.notes(members, names); len(notes) > 0 {
		fmt.Fprintf(out, "\n%s", notes)
	}
	if all := classes(members); !j.IsSaved && len(all) > 1 {
		odd := all[0]
		fmt.Fprintf(out, "\nTo debug %s, on %s: pat-debug %d\n", names.of(odd.members[:1]), text.Printable(odd.first.Host), odd.first.PID)
	}
	return out.Bytes()
}

func (j *Job) summary(members []member, names naming) []byte {
	const mostClasses, widestMargin = 20, 28
	all := classes(members)
	programs, reached := map[string]bool{}, 0
	for _, m := range members {
		if len(m.Main) > 0 {
			programs[m.Program] = true
			reached++
		}
	}
	processes := text.Counted(reached, "process")
	if names.one == "rank" {
		processes = text.Counted(reached, names.one)
	}
	out := fmt.Appendf(nil, "%s of %s, in %s", processes,
		text.Printable(strings.Join(slices.Sorted(maps.Keys(programs)), ", ")), text.Counted(len(all), "place"))
	if j.Snapshots > 1 {
		out = fmt.Appendf(out, " over %d snapshots in %v", j.Snapshots, time.Duration(j.Snapshots-1)*j.Interval)
	}
	out = append(out, ":\n"...)
	shown, margin := all[:min(len(all), mostClasses)], 0
	for _, p := range shown {
		margin = max(margin, min(len(names.of(p.members)), widestMargin))
	}
	for _, p := range shown {
		words := p.String()
		if len(p.members) == 1 && names.one == "rank" && len(members) > 1 {
			words += fmt.Sprintf("  [pid %d on %s]", p.first.PID, p.first.Host)
		}
		out = fmt.Appendf(out, "  %-*s  %s\n", margin, names.of(p.members), text.Printable(words))
	}
	if len(all) > len(shown) {
		out = fmt.Appendf(out, "  and %d more, which the tree shows\n", len(all)-len(shown))
	}
	return out
}

// Problems says which processes could not be read and why, and whether any could.
func (j *Job) Problems() (sentences []string, hasStacks bool) {
	members, names := j.members()
	sets := map[string]set{}
	var problems []string
	for _, m := range members {
		hasStacks = hasStacks || len(m.Main) > 0
		if m.Problem != "" {
			if sets[m.Problem] == nil {
				problems = append(problems, m.Problem)
			}
			sets[m.Problem] = append(sets[m.Problem], m.number)
		}
	}
	for _, problem := range problems {
		sentences = append(sentences, fmt.Sprintf("%s: %s", names.of(sets[problem]), problem))
	}
	return sentences, hasStacks
}

func (j *Job) notes(members []member, names naming) (out []byte) {
	notes, _ := j.Problems()
	for i := range notes {
		notes[i] = "Cannot read " + notes[i] + "."
	}
	size, idle, hasLines, isBare, present := 0, 0, false, false, map[int]bool{}
	for _, m := range members {
		size, idle, present[m.Rank] = max(size, m.Size), idle+m.Idle, true
		for _, stack := range m.Main {
			hasLines = hasLines || slices.ContainsFunc(stack, func(f Frame) bool { return f.Line > 0 && !f.IsSystem })
			isBare = isBare || slices.ContainsFunc(stack, func(f Frame) bool { return f.NoDebugInfo && !f.IsSystem })
		}
	}
	const largestJob = 1 << 24
	var missing set
	for rank := 0; names.one == "rank" && rank < min(size, largestJob); rank++ {
		if !present[rank] {
			missing.add(rank)
		}
	}
	if len(missing) > 0 {
		notes = append(notes, fmt.Sprintf("Not seen: %s of %d, which may have ended or be on other nodes.", names.of(missing),
			size))
	}
	if names.one != "rank" && size > 0 {
		notes = append(notes, "Some ranks come twice, as when two jobs run one program, "+
			"so pids are shown. Give one launcher's pid.")
	}
	if idle > 0 {
		notes = append(notes, fmt.Sprintf("Left out: %s with no user code; -P shows all.", text.Counted(idle, "thread")))
	}
	if isBare && !hasLines {
		notes = append(notes, "There are no source lines; compile with -g to have them.")
	}
	for _, note := range append(notes, j.Notes...) {
		out = fmt.Appendf(out, "%s\n", text.Printable(note))
	}
	return out
}
