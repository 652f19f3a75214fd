package trial

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"pat/internal/secret"
	"pat/internal/text"
	"pat/internal/whole"
)

// report writes the results, and keeps them and every run's time in the folder.
func (t *trial) report(w io.Writer) error {
	var page, times bytes.Buffer
	plain := t.plainTimes()
	if len(t.variants) == 0 {
		fmt.Fprintf(&page, "The profile suggests no setting or flag to try.\n")
	} else {
		fmt.Fprintf(&page, "The plain job takes %s: the median of %s, from %s to %s.\n\n", seconds(median(plain)),
			text.Counted(len(plain), "run"), seconds(slices.Min(plain)), seconds(slices.Max(plain)))
		t.writeTable(&page, median(plain))
		t.writeLines(&page)
	}
	fmt.Fprintf(&page, "\nFor all the advice, that on the source too:  pat-report -O advice %s\n", shown(t.profiled))

	fmt.Fprintln(&times, "change,round,seconds")
	for _, run := range t.runs {
		fmt.Fprintf(&times, "%s,%d,%.6f\n", run.variant.name, run.round, run.seconds)
	}
	kept := errors.Join(whole.WriteFile(t.path("times.csv"), times.Bytes(), 0o666),
		whole.WriteFile(t.path("report.txt"), page.Bytes(), 0o666))
	t.Say(fmt.Sprintf("the job's output and the time of each run are in %s", shown(t.folder)))
	_, err := page.WriteTo(w)
	return errors.Join(kept, err)
}

func (t *trial) writeTable(w io.Writer, plain float64) {
	all := t.variants
	if t.together != nil {
		all = append(slices.Clip(all), t.together)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tChange\tPromised\tMeasured\tRange\tRounds\tVerdict")
	for _, v := range all {
		promised, measured, bounds, title := "-", "-", "-", v.Title
		if v.promised > 0 {
			promised = percent(v.promised) + ", " + seconds(v.promised*plain)
		}
		if len(v.own) > 0 && v.reason == "" {
			measured = percent(v.saving.centre) + ", " + seconds(v.saving.centre*plain)
			if len(v.own) >= fewestToDrop {
				bounds = percent(v.saving.low) + " to " + percent(v.saving.high)
			}
			if v.verdict == slower && v.saving.low < -1 {
				bounds = fmt.Sprintf("%.2f to %.2f times as long", 1-v.saving.high, 1-v.saving.low)
			}
		}
		if v.MayChangeResults {
			title += " (*)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\n", v.name, text.Printable(title), promised, measured, bounds,
			v.rounds, v.verdict)
	}
	_ = table.Flush() // into memory
	fmt.Fprintln(w, "\nThe figures are wall time saved.")
	if slices.ContainsFunc(all, func(v *variant) bool { return v.MayChangeResults }) {
		fmt.Fprintln(w, "(*) It may change results.")
	}
	if t.wasBusy && slices.ContainsFunc(all, func(v *variant) bool { return v.promised > 0 }) {
		fmt.Fprintln(w, "The machine was busy, and promises leave out the waiting for a core that a change also saves.")
	}
	if len(withVerdict(unclear, all)) > 0 {
		fmt.Fprintln(w, "What is unclear needs more --rounds, a longer run or a quieter machine.")
	}
	fmt.Fprintln(w)
	for _, v := range all {
		if fmt.Fprintf(w, "%-3s  %s\n", v.name, text.Printable(v.summary())); v.reason != "" {
			fmt.Fprintf(w, "     %s\n", text.Printable(v.reason))
		}
	}
}

// best is the winners together, unless that is not shown to gain, or is clearly worse than one alone.
func (t *trial) best() *variant {
	winners := t.winners()
	switch {
	case len(winners) == 0:
		return nil
	case t.together != nil && t.together.verdict == faster && t.together.saving.centre >= winners[0].saving.low:
		return t.together
	}
	return winners[0]
}

// writeLines gives the lines that repeat the best variant, exactly as it was run.
func (t *trial) writeLines(w io.Writer) {
	best := t.best()
	if best == nil {
		fmt.Fprintln(w, "\nNo change was shown to make the job faster.")
		return
	}
	fmt.Fprintf(w, "\nTo save %s, put this in the job script:\n\n", percent(best.saving.centre))
	line := func(format string, values ...any) { fmt.Fprintf(w, "    "+format+"\n", values...) }
	if best.MayChangeResults && t.Check == "" {
		line("# This may change results, and they were not compared; --check does that.")
	} else if best.MayChangeResults {
		line("# This may change results, though those of this job passed the check.")
	}
	if best.needsBuild() {
		line("%s=%s sh -c %s", FlagsVariable, text.Quote(strings.Join(best.Flags, " ")), secret.Hint([]string{secret.InText(t.Build)}))
	}
	if export := best.Export(); export != "" {
		line("%s", export)
	}
	line("%s", typed(t.job.under(best.Remedy)))
}

// typed writes a command for a shell, without its secrets.
func typed(words []word) string {
	line := secret.InCommand(valuesOf(words))
	for i, w := range words {
		if line[i] == w.value {
			line[i] = w.typed
		} else {
			line[i] = secret.Hint(line[i : i+1])
		}
	}
	return strings.Join(line, " ")
}

func percent(share float64) string {
	if math.Abs(share) < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func seconds(value float64) string {
	if math.Abs(value) < 0.1 {
		return fmt.Sprintf("%.1f ms", 1000*value)
	}
	return fmt.Sprintf("%.2f s", value)
}

// roughly is for a forecast.
func roughly(value float64) string {
	switch {
	case value < 10:
		return fmt.Sprintf("%.2g s", value)
	case value < 120:
		return fmt.Sprintf("%.0f s", value)
	case value < 2*3600:
		return fmt.Sprintf("%.0f min", value/60)
	}
	return fmt.Sprintf("%.1f h", value/3600)
}
