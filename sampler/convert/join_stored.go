package convert

import (
	"context"
	"slices"
	"sort"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
)

// IsSound says whether a part of an earlier conversion is as good as a new one.
func (c *Converter) IsSound(ctx context.Context, stored Part) bool {
	c.interrupted, stored.IsOld = ctx.Err, true
	return c.readPart(ctx, stored) != nil || ctx.Err() != nil // an interruption says nothing against it
}

// readPart returns nil for one that is damaged, or where converting again might give more.
func (c *Converter) readPart(ctx context.Context, stored Part) *ap2.Part {
	part, err := ap2.ReadPart(stored.File)
	if err != nil || stored.IsOld && c.hasGrown(part.Experiment, stored.Range) || c.hasMoreNames(ctx, part.Notes) {
		return nil
	}
	return part
}

func (c *Converter) hasGrown(part *experiment.Experiment, of Range) bool {
	same := *c.Files
	same.files = c.filesOf(of)
	return same.AreNewer(part.Origin) ||
		slices.ContainsFunc(part.Processes, func(p experiment.Process) bool { return p.Ending == experiment.Running })
}

// hasMoreNames says whether a binary that a part lacked is here: it was put back, or the part's node could not see it.
// One of the PEs that ran it is converted to find out.
func (c *Converter) hasMoreNames(ctx context.Context, notes []experiment.Note) bool {
	stillLacked := map[string]bool{}
	for _, note := range notes {
		if note.Kind != experiment.ChangedBinary || stillLacked[note.Text] || len(note.PEs) == 0 {
			continue
		}
		startOf := func(pe int) int { return sort.Search(len(c.files), func(i int) bool { return c.files[i].pe >= pe }) }
		again, _ := c.convertBatch(ctx, c.files[startOf(note.PEs[0]):startOf(note.PEs[0]+1)]) // the caller looks at the context
		for _, still := range again.Notes {
			stillLacked[still.Text] = true
		}
		if !stillLacked[note.Text] {
			return true
		}
	}
	return false
}
