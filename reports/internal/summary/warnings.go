package summary

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
)

const (
	// enoughSamples gives a share of a half to within 10 points, 19 times in 20.
	enoughSamples = 100
	// manyCut is the share of cut stacks from which a call tree misleads.
	manyCut = 0.02
)

// Warnings lists what makes the numbers of some tables less than trustworthy, the gravest first.
func (r Run) Warnings(stacks Stacks, tables []*document.Table) (warnings []document.Message) {
	warn := func(kind string, pes []int, format string, arguments ...any) {
		warnings = append(warnings, document.Message{Kind: kind, Text: fmt.Sprintf(format, arguments...), PEs: pes})
	}
	ended := map[experiment.Ending][]int{}
	for _, pe := range r.Machine.PEs {
		process := pe.Last()
		ended[process.Ending] = append(ended[process.Ending], process.PE)
	}
	if pes := ended[experiment.Running]; len(pes) > 0 {
		warn("running", pes, "The program is still running%s. The numbers are those so far.", r.on(pes))
	}
	if pes := ended[experiment.CutShort]; len(pes) > 0 {
		warn("cut-short", pes, "The run was cut short%s: it was killed or it crashed. The numbers cover what ran until then.",
			r.on(pes))
	}
	if r.recordedNothing() {
		warn("nothing-recorded", nil, "Nothing was recorded, because recording was never on. "+
			"See PAT_RT_RECORD, PAT_RT_START_AFTER and the program's calls of PAT_record, or use pat-ctl resume.")
	} else if stacks.Samples < enoughSamples && slices.ContainsFunc(tables, restsOnSamples) {
		doubt := "No share can be given."
		if stacks.Samples > 0 {
			doubt = fmt.Sprintf("A share may be off by %.0f points.", 100/math.Sqrt(stacks.Samples))
		}
		warn("few-samples", nil, "Too few samples: %.0f. %s Run for longer, or lower PAT_RT_SAMPLING_INTERVAL (now %d).",
			stacks.Samples, doubt, r.Run.Interval.Microseconds())
	}
	if cut := stacks.cutSamples(); cut > 1 && cut >= manyCut*stacks.Samples && slices.ContainsFunc(tables, restsOnSamples) {
		warn("cut-stacks", nil, "%.0f%% of the samples lack their outer callers, so call trees are incomplete: %s.",
			100*cut/stacks.Samples, stacks.reasons())
	}
	counts, losers := map[string]int64{}, map[string][]int{}
	for _, process := range r.Processes {
		for reason, count := range process.Losses {
			if count > 0 {
				counts[reason], losers[reason] = counts[reason]+count, append(losers[reason], process.PE)
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		pes := slices.Compact(losers[reason])
		warn("loss", pes, "Not all was recorded%s: %s (%s).", r.on(pes), reason, text.Number(float64(counts[reason]), 0))
	}
	for _, note := range r.Notes {
		if len(note.PEs) == 0 || r.Recorded() == 1 && len(note.PEs) == 1 && note.PEs[0] == r.Processes[0].PE {
			warn(string(note.Kind), note.PEs, "%s", note.Text)
		} else {
			warn(string(note.Kind), note.PEs, "%s (%s)", note.Text, listPEs(note.PEs))
		}
	}
	return warnings
}

func restsOnSamples(t *document.Table) bool {
	rests := slices.ContainsFunc(t.Columns, func(c document.Column) bool { return c.Sampled })
	t.Walk(func(row *document.Row, _ []*document.Row) {
		rests = rests || row.Estimated && !strings.HasPrefix(row.Label, "MPI_")
	})
	return rests
}

// on names some PEs, unless they are all that recorded.
func (r Run) on(pes []int) string {
	if len(pes) == r.Recorded() {
		return ""
	}
	return " on " + listPEs(pes)
}

// listPEs gives "PE 3" or "PEs 0-3,8", and abridges a long list.
func listPEs(pes []int) string {
	const maxRanges = 8
	pes = slices.Compact(slices.Sorted(slices.Values(pes)))
	if len(pes) == 1 {
		return fmt.Sprint("PE ", pes[0])
	}
	ranges := strings.Split(text.Ranges(pes), ",")
	if len(ranges) > maxRanges {
		return fmt.Sprintf("%s: %s,...", text.Counted(len(pes), "PE"), strings.Join(ranges[:maxRanges], ","))
	}
	return "PEs " + strings.Join(ranges, ",")
}
