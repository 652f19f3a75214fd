package reports

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"pat/internal/secret"
	"pat/internal/tables"
	"pat/internal/text"
	"pat/reports/jobs"
)

// Text is what the user reads at the end of a step: about twenty lines, whatever the size of the job.
func (d *Digest) Text(showsArguments bool) string {
	var page strings.Builder
	lines := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&page, "  %-12s%s\n", label, text.Printable(value))
				label = ""
			}
		}
	}
	fmt.Fprintf(&page, "\n==== Pat digest: %s ====\n", text.Printable(d.title()))
	lines("Time", fmt.Sprintf("%s s on %s, %s, %s; %s core-hours", text.Number(d.Elapsed, 2), d.ranksText(),
		text.Counted(len(d.Nodes), "node"), text.Counted(d.Cores, "core"), text.Number(d.CoreHours(), 3)))
	lines("Memory", fmt.Sprintf("%s MiB in all, %s MiB in the largest rank",
		text.Number(d.MemoryMiB, 1), text.Number(d.RankMemoryMiB, 1)))
	lines("CPU use", fmt.Sprintf("%.0f%% of those cores", 100*d.CPUSeconds/max(d.Elapsed*float64(d.Cores), 0.001)))
	if d.Devices > 0 {
		lines("Devices", fmt.Sprintf("%s, busy for %.0f%% of the time", text.Counted(d.Devices, "device"), d.DeviceBusy))
	}
	lines("Shares", fmt.Sprintf("MPI %.1f%%, OpenMP regions %.1f%%, I/O %.1f%% (%s MiB read, %s MiB written)",
		d.Shares.MPI+d.Shares.MPIWait, d.Shares.OpenMP, d.Shares.IO, text.Number(d.ReadMiB, 1), text.Number(d.WrittenMiB, 1)))
	var efficiencies, functions, kernels, calls, findings []string
	for _, efficiency := range d.report.Verdict.Efficiencies {
		efficiencies = append(efficiencies, fmt.Sprintf("%s %.0f%%", efficiency.Label, 100*efficiency.Value))
	}
	for _, function := range first(3, d.table(functionTable).Children) {
		functions = append(functions, fmt.Sprintf("%5.1f%%  %.80s", function.Number(0), function.Label))
	}
	for _, kernel := range first(2, d.table(kernelTable).Children) {
		kernels = append(kernels, fmt.Sprintf("%s s a rank, in %s: %.60s", text.Number(kernel.Number(0), 3),
			text.Counted(int(math.Ceil(kernel.Number(1))), "call"), kernel.Label))
	}
	for _, call := range d.MPICalls {
		calls = append(calls, fmt.Sprintf("%-20s %10s s a rank, in %s", call.Name, text.Number(call.Seconds, 3),
			text.Counted(int(math.Ceil(call.Calls)), "call")))
	}
	for _, finding := range first(topFindings, d.report.Findings) {
		if findings = append(findings, finding.Title); finding.Percent > 0 {
			findings[len(findings)-1] += fmt.Sprintf(" (up to %.0f%% of the time)", finding.Percent)
		}
	}
	if len(findings) == 0 {
		findings = []string{"None in MPI, threads, I/O or memory; a deeper look also judges the loops"}
	}
	lines("Time went", wrapped(d.report.Verdict.Shares())...)
	lines("Efficiency", wrapped(efficiencies)...)
	lines("Functions", functions...)
	lines("Kernels", kernels...)
	lines("MPI calls", calls...)
	lines("Findings", findings...)
	lines("Note", first(2, d.Notes)...)
	lines("Look deeper", d.deeper(showsArguments))
	page.WriteString("==== pat-help sites explains this; PAT_RT_MONITOR=0 turns it off ====\n")
	return page.String()
}

// wrapped joins items with commas, in lines that fit beside a label.
func wrapped(items []string) (lines []string) {
	const width = 86
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(item) < width {
			lines[last] += ", " + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}

func (d *Digest) title() string {
	title := d.Program
	if d.Job != "" {
		title += ", job " + d.Name()
	}
	switch d.Ending {
	case jobs.Failed:
		title += fmt.Sprintf(", exit status %d", d.ExitStatus)
	case jobs.Killed:
		title += ", with a rank killed"
	}
	return title
}

func (d *Digest) ranksText() string {
	if d.RanksRecorded < d.Ranks {
		return fmt.Sprintf("%d of %s", d.RanksRecorded, text.Counted(d.Ranks, "rank"))
	}
	return text.Counted(d.Ranks, "rank")
}

// deeper is the command that profiles the same run.
func (d *Digest) deeper(showsArguments bool) string {
	const mostWords = 12
	command := "pat-run -r"
	if d.run.Launcher != "" {
		launcher := cmp.Or(tables.LaunchCommands[d.run.Launcher], "mpiexec")
		if d.run.Launcher == "Open MPI" {
			launcher = "mpirun"
		}
		command = fmt.Sprintf("%s -n %d %s", launcher, d.Ranks, command)
	}
	if !showsArguments && len(d.run.Command) > 1 {
		return command + " " + secret.Hint(d.run.Command[:1]) + " ARGUMENTS..."
	}
	command += " " + secret.Hint(first(mostWords, d.run.Command))
	if len(d.run.Command) > mostWords {
		command += " ..."
	}
	return command
}
