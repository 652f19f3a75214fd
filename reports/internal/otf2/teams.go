package otf2

import (
	"context"
	"slices"

	"pat/internal/experiment"
)

// team is the threads of one process that ever ran an OpenMP region. To OTF2 it is a communicator.
type team struct {
	locations []uint64 // the one that starts it is first
	number    uint64
}

// findTeams reads the logs of one process, which are to be the next locations.
func (d *definitions) findTeams(ctx context.Context, logs []experiment.Log) error {
	d.teamsAt = map[experiment.ContextID]*team{}
	if !slices.ContainsFunc(d.e.Contexts, func(c experiment.Context) bool { return c.Kind == experiment.KindParallel }) {
		return nil
	}
	var teams []*team
	for i, l := range logs {
		location, seen := uint64(len(d.locations)+i), map[experiment.ContextID]bool{}
		if err := l.Read(func(events []experiment.Event) error {
			for _, e := range events {
				if e.Kind != experiment.Team && e.Kind != experiment.TeamPart || seen[e.Context] {
					continue
				}
				if seen[e.Context] = true; d.teamsAt[e.Context] == nil {
					d.teamsAt[e.Context] = new(team)
					teams = append(teams, d.teamsAt[e.Context])
				}
				if t := d.teamsAt[e.Context]; e.Kind == experiment.Team {
					t.locations = slices.Insert(t.locations, 0, location)
				} else {
					t.locations = append(t.locations, location)
				}
			}
			return ctx.Err()
		}); err != nil {
			return err
		}
	}
	numbers := map[string]uint64{}
	for _, t := range teams {
		key := string(fields{}.numbers(t.locations...))
		if _, isKnown := numbers[key]; !isKnown {
			numbers[key] = uint64(len(d.communicators))
			d.communicators = append(d.communicators, &communicator{number: numbers[key], threads: t.locations})
		}
		t.number = numbers[key]
	}
	return nil
}

func (w *eventWriter) beginTeam(e *experiment.Event) *team {
	t := w.teamsAt[e.Context]
	if t == nil || e.Kind != experiment.Team && e.Kind != experiment.TeamPart {
		return nil
	}
	if e.Kind == experiment.Team {
		w.put(threadFork, w.scratch.bytes(byOpenMP).numbers(uint64(len(t.locations))))
	}
	w.put(teamBegin, w.scratch.numbers(t.number))
	return t
}

func (w *eventWriter) endTeam(c openCall) {
	if c.team == nil {
		return
	}
	if w.put(teamEnd, w.scratch.numbers(c.team.number)); c.kind == experiment.Team {
		w.put(threadJoin, w.scratch.bytes(byOpenMP))
	}
}
