package jobs

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"

	"pat/internal/audience"
	"pat/internal/secret"
	"pat/internal/text"
)

// digest is what the user reads at the end of a step: about twenty lines, whatever the size of the job.
func (m *measured) digest(showsArguments bool) string {
	var page strings.Builder
	lines := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&page, "  %-12s%s\n", label, text.Printable(value))
				label = ""
			}
		}
	}
	fmt.Fprintf(&page, "\n==== Pat digest: %s ====\n", text.Printable(m.title()))
	lines("Time", fmt.Sprintf("%s s on %s, %s, %s; %s core-hours", text.Number(m.Elapsed, 2), m.ranksText(),
		text.Counted(len(m.Nodes), "node"), text.Counted(m.Cores, "core"), text.Number(m.coreHours(), 3)))
	lines("Memory", fmt.Sprintf("%s MiB in all, %s MiB in the largest rank",
		text.Number(m.MemoryMiB, 1), text.Number(m.RankMemoryMiB, 1)))
	lines("CPU use", fmt.Sprintf("%.0f%% of those cores", 100*m.CPUSeconds/max(m.Elapsed*float64(m.Cores), 0.001)))
	lines("Shares", fmt.Sprintf("MPI %.1f%%, OpenMP regions %.1f%%, I/O %.1f%% (%s MiB read, %s MiB written)",
		m.Shares.MPI+m.Shares.MPIWait, m.Shares.OpenMP, m.Shares.IO, text.Number(m.ReadMiB, 1), text.Number(m.WrittenMiB, 1)))
	var parts, efficiencies, functions, calls, findings []string
	for _, part := range m.report.Verdict.Parts {
		if part.Percent >= 0.5 {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", part.Label, part.Percent))
		}
	}
	for _, efficiency := range m.report.Verdict.Efficiencies {
		efficiencies = append(efficiencies, fmt.Sprintf("%s %.0f%%", efficiency.Label, 100*efficiency.Value))
	}
	for _, function := range first(3, m.table(functionTable).Children) {
		functions = append(functions, fmt.Sprintf("%5.1f%%  %.80s", function.cell(0), function.Label))
	}
	for _, call := range m.MPICalls {
		calls = append(calls, fmt.Sprintf("%-20s %10s s a rank, in %s", call.Name, text.Number(call.Seconds, 3),
			text.Counted(int(math.Ceil(call.Calls)), "call")))
	}
	for _, finding := range first(topFindings, m.report.Findings) {
		if findings = append(findings, finding.Title); finding.Percent > 0 {
			findings[len(findings)-1] += fmt.Sprintf(" (up to %.0f%% of the time)", finding.Percent)
		}
	}
	if len(findings) == 0 {
		findings = []string{"None in MPI, threads, I/O or memory; a deeper look also judges the loops"}
	}
	lines("Time went", wrapped(parts)...)
	lines("Efficiency", wrapped(efficiencies)...)
	lines("Functions", functions...)
	lines("MPI calls", calls...)
	lines("Findings", findings...)
	lines("Note", first(2, m.notes)...)
	lines("Look deeper", m.deeper(showsArguments))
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

func (m *measured) title() string {
	title := m.Program
	if m.Job != "" {
		title += ", job " + m.name()
	}
	switch m.Ending {
	case Failed:
		title += fmt.Sprintf(", exit status %d", m.ExitStatus)
	case Killed:
		title += ", with a rank killed"
	}
	return title
}

// name is the step's, as Slurm writes it.
func (s *Step) name() string { return strings.TrimSuffix(s.Job+"."+s.Number, ".") }

func (m *measured) ranksText() string {
	if m.RanksRecorded < m.Ranks {
		return fmt.Sprintf("%d of %s", m.RanksRecorded, text.Counted(m.Ranks, "rank"))
	}
	return text.Counted(m.Ranks, "rank")
}

// mayShowArguments is false where other users could read them, since masking cannot know every secret.
// In a batch job, a launcher's pipe ends in the job's output file.
func (m *measured) mayShowArguments(digest *os.File) bool {
	status, err := digest.Stat()
	switch {
	case err != nil:
		return false
	case status.Mode().IsRegular():
		return audience.Of(audience.PathOf(digest), "") == audience.NoOne
	}
	return status.Mode()&fs.ModeCharDevice != 0 || m.Job == ""
}

// deeper is the command that profiles the same run.
func (m *measured) deeper(showsArguments bool) string {
	const mostWords = 12
	command := "pat-run -r"
	launchers := map[string]string{"srun": "srun", "Flux": "flux run", "Open MPI": "mpirun"}
	if m.run.Launcher != "" {
		launcher, isKnown := launchers[m.run.Launcher]
		if !isKnown {
			launcher = "mpiexec"
		}
		command = fmt.Sprintf("%s -n %d %s", launcher, m.Ranks, command)
	}
	if !showsArguments && len(m.run.Command) > 1 {
		return command + " " + secret.Hint(m.run.Command[:1]) + " ARGUMENTS..."
	}
	command += " " + secret.Hint(first(mostWords, m.run.Command))
	if len(m.run.Command) > mostWords {
		command += " ..."
	}
	return command
}
