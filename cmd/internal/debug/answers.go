package debug

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"pat/internal/text"
)

type answer struct {
	text string
	err  error
}

// each works on all the ranks at once.
func each(ranks []*rank, work func(*rank) (string, error)) []answer {
	answers := make([]answer, len(ranks))
	var group sync.WaitGroup
	for i, r := range ranks {
		group.Go(func() { answers[i].text, answers[i].err = work(r) })
	}
	group.Wait()
	return answers
}

// ask prints the ranks' merged answers, and returns their merged errors.
func (s *session) ask(ranks []*rank, work func(*rank) (string, error)) error {
	texts, problems := make([]string, len(ranks)), make([]string, len(ranks))
	for i, a := range each(ranks, work) {
		if texts[i] = a.text; errors.Is(a.err, context.Canceled) {
			return a.err
		} else if a.err != nil {
			problems[i] = a.err.Error()
		}
	}
	fmt.Print(merged(ranks, texts))
	if all := merged(ranks, problems); all != "" {
		return errors.New(strings.TrimSuffix(all, "\n"))
	}
	return nil
}

// merged gives each text once, after the ranks that have it.
func merged(ranks []*rank, texts []string) string {
	var order []string
	sets := map[string][]*rank{}
	for i, t := range texts {
		if t = strings.TrimRight(t, "\n"); t != "" {
			if sets[t] == nil {
				order = append(order, t)
			}
			sets[t] = append(sets[t], ranks[i])
		}
	}
	var out strings.Builder
	for _, t := range order {
		lines, separator := strings.Split(t, "\n"), " "
		if len(lines) > 1 {
			separator = "\n  "
		}
		out.WriteString(nameOf(sets[t]) + ":")
		for _, line := range lines {
			out.WriteString(separator + text.Printable(strings.ReplaceAll(line, "\t", "    ")))
		}
		out.WriteString("\n")
	}
	return out.String()
}

// nameOf gives "ranks 0-2,5", or with two jobs "a ranks 0-3, b rank 1".
func nameOf(ranks []*rank) string {
	var names, sets []string
	for len(ranks) > 0 {
		j := ranks[0].job
		var numbers []int
		for ; len(ranks) > 0 && ranks[0].job == j; ranks = ranks[1:] {
			numbers = append(numbers, ranks[0].Rank)
		}
		names, sets = append(names, strings.TrimSpace(j.name+" "+ranksNamed(numbers))), append(sets, ranksNamed(numbers))
	}
	if len(sets) == 2 && sets[0] == sets[1] {
		return "a and b " + sets[0]
	}
	return strings.Join(names, ", ")
}

func ranksNamed(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("rank ", numbers[0])
	}
	return "ranks " + text.Ranges(slices.Sorted(slices.Values(numbers)))
}
