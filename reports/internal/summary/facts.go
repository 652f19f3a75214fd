// Package summary writes the parts of a report that are not tables: header, warnings, details and next steps.
package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/internal/python"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
)

// Run is an experiment, and where it lies.
type Run struct {
	*experiment.Experiment
	Machine *machine.Machine
	Path    string // as the user would type it
	Plan    string // its .apa file, if there is one
}

// NewRun describes an experiment once, for all parts of a report.
func NewRun(e *experiment.Experiment, path, plan string) Run {
	return Run{e, machine.New(e), path, plan}
}

// Recorded is the number of PEs that left data.
func (r Run) Recorded() int { return len(r.Machine.PEs) }

type facts struct{ document.Facts }

// add leaves a fact without a text out of the text report, and keeps it for programs.
func (f *facts) add(key string, value any, label, text string) {
	if text == "" {
		label = ""
	}
	f.Facts = append(f.Facts, document.Fact{Key: key, Value: value, Label: label, Text: text})
}

func (f *facts) addText(key, label, text string) { f.add(key, text, label, text) }

func whole(number int) string { return text.Number(float64(number), 0) }

// Header says what ran where.
func (r Run) Header() document.Facts {
	var f facts
	pes := max(r.Run.PEs, r.Recorded(), 1)
	recorded := ""
	if r.Recorded() < pes {
		recorded = fmt.Sprintf("  (%s recorded)", whole(r.Recorded()))
	}
	f.add("pes", pes, "Number of PEs (MPI ranks)", whole(pes)+recorded)
	f.add("pes_recorded", r.Recorded(), "", "")

	var perNode, threads []int
	for _, node := range r.Machine.Nodes {
		perNode = append(perNode, len(node.PEs))
	}
	f.add("nodes", len(perNode), "Numbers of PEs per Node", distribution(perNode, "PEs", "Node"))
	mostIdle := 0
	for _, pe := range r.Machine.PEs {
		threads, mostIdle = append(threads, pe.Active), max(mostIdle, len(pe.Threads)-pe.Active)
	}
	perPE := distribution(threads, "threads", "PE")
	if mostIdle > 0 {
		helpers := text.Counted(mostIdle, "mostly idle helper")
		if r.Run.UsesMPI {
			helpers += ", such as MPI starts"
		}
		perPE += "  (and up to " + helpers + ")"
	}
	f.add("threads_per_pe", r.Machine.MostThreads(), "Numbers of Threads per PE", perPE)
	if !r.Run.Start.IsZero() {
		f.add("start", r.Run.Start, "Execution start time", r.Run.Start.Format(time.ANSIC))
	}
	if r.Recorded() > 0 && !r.Run.Imported {
		system := r.Processes[0].Host
		if r.Run.CPU.MHz > 0 {
			system += fmt.Sprintf("  %.3f GHz", float64(r.Run.CPU.MHz)/1000)
		}
		f.add("host", r.Processes[0].Host, "System name and speed", strings.TrimSpace(system+"  "+r.Run.CPU.Model))
		f.add("cpu", r.Run.CPU.Model, "", "")
	}
	if window, isPartial := r.window(); isPartial {
		f.add("window", window, "Recorded", window.String())
	}
	if span := r.Run.Span; span != nil {
		from, to, step := span.From.Seconds(), span.To.Seconds(), span.Step.Seconds()
		f.add("time", map[string]float64{"from": from, "to": to, "step": step}, "Time covered",
			fmt.Sprintf("%.2fs..%.2fs of %.2fs, in steps of %.2fs; samples only", from, to, r.Length().Seconds(), step))
	}
	f.addText("path", "Current path to data file", r.Path)
	return f.Facts
}

// distribution gives "4", or "64  PEs on each of 3 Nodes, 32 on 1 Node".
func distribution(counts []int, things, holder string) string {
	holders := map[int]int{}
	for _, count := range counts {
		holders[count]++
	}
	sizes := slices.Sorted(maps.Keys(holders))
	switch {
	case len(sizes) == 0:
		return ""
	case len(sizes) > 3:
		return fmt.Sprintf("%s  %s at most, and %s at least", whole(sizes[len(sizes)-1]), things, whole(sizes[0]))
	case len(counts) == 1 || len(sizes) == 1 && holder == "PE":
		return whole(sizes[0])
	}
	var parts []string
	for _, size := range slices.Backward(sizes) {
		on := " on "
		if len(parts) == 0 {
			on = "  " + things + on
		}
		if holders[size] > 1 {
			on += "each of "
		}
		parts = append(parts, whole(size)+on+text.Counted(holders[size], holder))
	}
	return strings.Join(parts, ", ")
}

// Details ends a report.
func (r Run) Details(stacks Stacks) document.Facts {
	var f facts
	kind := settings.WithStacks
	if r.Run.Mode == experiment.Traced || r.Run.Span != nil && r.Run.Span.Mode == experiment.Traced {
		kind = settings.Trace
	} else if asked := r.Run.Settings.Experiment(); slices.Contains([]string{settings.Flat, settings.Overflows, settings.FlatOverflows}, asked) {
		kind = asked
	}
	f.addText("experiment", "Experiment", kind)
	f.add("sampling_interval", r.Run.Interval.Seconds(), "Sampling interval",
		fmt.Sprintf("%d microsecs", r.Run.Interval.Microseconds()))
	if o := r.Run.Overflow; o != nil {
		f.addText("sampled_event", "Sampled event", fmt.Sprintf("%s@%d", o.Event, o.Period))
	}
	stacks.describe(&f)
	r.describeTrace(&f)
	r.probeCost(&f)
	f.addText("original_program", "Original program", r.Run.Original)
	if r.Run.Program != r.Run.Original {
		f.addText("instrumented_program", "Instrumented program", r.Run.Program)
	}
	var words, variables []string
	for _, word := range r.Run.Command {
		words = append(words, text.Quote(word))
	}
	f.add("command", append([]string{}, r.Run.Command...), "Program invocation", strings.Join(words, " "))
	f.addText("launcher", "Launcher", r.Run.Launcher)
	for _, name := range slices.Sorted(maps.Keys(r.Run.Settings)) {
		variables = append(variables, name+"="+text.Quote(r.Run.Settings[name]))
	}
	f.add("settings", maps.Collect(maps.All(r.Run.Settings)), "Runtime environment variables", strings.Join(variables, " "))
	if !r.Run.Imported {
		r.exitStatus(&f)
	}
	return f.Facts
}

func (r Run) probeCost(f *facts) {
	var cost, netOf, cpu time.Duration
	for _, process := range r.Processes {
		cost, cpu = cost+cmp.Or(process.Slowdown, process.ProbeCost), cpu+process.User+process.System
		netOf += process.ProbeCost
	}
	if cost == 0 && r.Run.Mode != experiment.Traced {
		return
	}
	mean := cost.Seconds() / float64(max(r.Recorded(), 1))
	part := "it"
	if netOf < cost*3/4 && cost > cpu/100 {
		part = fmt.Sprintf("%.0f%% of it", 100*netOf.Seconds()/cost.Seconds())
	}
	f.add("probe_cost", mean, "Cost of the probes",
		fmt.Sprintf("%.6f secs per PE, %.1f%% of CPU time; traced times are net of %s",
			mean, 100*cost.Seconds()/max(cpu, cost, 1).Seconds(), part))
}

func (r Run) exitStatus(f *facts) {
	counts := map[string]int{}
	for _, pe := range r.Machine.PEs {
		process := pe.Last()
		status := cmp.Or(string(process.Ending), "unknown")
		if process.Ending == experiment.Exited {
			status = fmt.Sprint(process.Status)
		}
		counts[status]++
	}
	var parts []string
	for _, status := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s for %s", strings.ReplaceAll(status, "cut-", "cut "),
			text.Counted(counts[status], "PE")))
	}
	f.add("exit_status", counts, "Exit Status", strings.Join(parts, ", "))
}

// Next ends a report with what to type. It adds the plan to the details.
func (r Run) Next(d *document.Document) {
	switch {
	case r.Run.Mode != experiment.Traced && r.Plan != "":
		d.Details = append(d.Details,
			document.Fact{Key: "plan", Value: r.Plan, Label: "Suggested trace options file", Text: r.Plan})
		purpose := "To trace what was hot, build this, run it as you ran the program, and report again"
		if python.IsInterpreter(r.Run.Original) {
			purpose = "To trace what was hot in extensions, build this, run the script as it says, and report again"
		}
		d.Next = append(d.Next, document.Step{Command: "pat-build -O " + text.Quote(r.Plan), Purpose: purpose})
	case !slices.ContainsFunc(d.Tables, func(t *document.Table) bool { return strings.HasPrefix(t.Name, "call") }):
		d.Next = append(d.Next, document.Step{Command: "pat-report -O calltree,callers " + text.Quote(r.Path),
			Purpose: "To see who calls what (pat-report -O -h lists the other reports)"})
	}
}

// FullReport is the step from a summary to the whole report.
func (r Run) FullReport() document.Step {
	return document.Step{Command: "pat-report " + text.Quote(r.Path), Purpose: "For the full report"}
}
