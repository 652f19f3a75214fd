package jobs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/internal/opened"
	"pat/internal/version"
	"pat/reports"
)

const (
	topCalls    = 5
	topFindings = 3
)

// measured is a step's record, with what only its digest shows.
type measured struct {
	Record
	run    experiment.Run
	id     uint64
	report report
	notes  []string
}

// report is what is needed of pat-report's JSON (docs/json.md), so that a step's figures are those of any report.
type report struct {
	Tables  []struct{ Total row }
	Verdict struct {
		Parts []struct {
			Key, Label string
			Percent    float64
		}
		Efficiencies []struct {
			Key, Label string
			Value      float64
		}
	}
	Findings []finding
}

type finding struct {
	Kind, Title string
	Percent     float64
}

type row struct {
	Label    string
	Cells    []float64
	Children []row
}

func (r row) cell(column int) float64 {
	if column >= len(r.Cells) {
		return 0
	}
	return r.Cells[column]
}

// The tables that a step is measured by.
const (
	functionTable = iota
	callTable
	rankTable
	fileTable
	phaseTable
)

var stepTables = []reports.Table{
	functionTable: {Columns: "sa%", Levels: "fu"},
	callTable:     {Columns: "mt,mn", Levels: "fu"},
	rankTable:     {Columns: "pt,mt", Levels: "pe"},
	fileTable:     {Columns: "rb,wb", Levels: "to"},
	phaseTable:    {Columns: "ot%", Levels: "ph"},
	{Report: "advice"},
}

func measure(ctx context.Context, e *experiment.Experiment) (*measured, error) {
	reporter, err := reports.New(reports.Options{Tables: stepTables, Format: "json", NoThresholds: true})
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := reporter.Write(ctx, &encoded, (*reports.Experiment)(opened.New(opened.Parts{Data: e}))); err != nil {
		return nil, err
	}
	m := &measured{run: e.Run, id: e.Origin.Job}
	if err := json.Unmarshal(encoded.Bytes(), &m.report); err != nil {
		return nil, err
	}
	settings := e.Run.Settings
	m.Record = Record{PatVersion: version.Number, Step: Step{
		Schema: Schema, Cluster: settings["SLURM_CLUSTER_NAME"], Job: settings["SLURM_JOB_ID"], Number: settings["SLURM_STEP_ID"],
		Account: settings["SLURM_JOB_ACCOUNT"], Partition: settings["SLURM_JOB_PARTITION"], Ranks: e.Run.PEs, Ending: Completed,
	}}
	m.takeProcesses(e.Processes)
	m.takeReport()
	for _, note := range e.Notes {
		if note.Kind == experiment.RuntimeWarning || note.Kind == experiment.UnwrappedMPI {
			m.notes = append(m.notes, note.Text)
		}
	}
	return m, nil
}

func (m *measured) table(index int) row { return m.report.Tables[index].Total }

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func (m *measured) takeProcesses(processes []experiment.Process) {
	work := map[string]float64{}
	for _, rank := range m.table(rankTable).Children {
		work[rank.Label] = max(rank.cell(0)-rank.cell(1), 0)
	}
	nodes := map[string]int{}
	var end time.Time
	m.Start = processes[0].Start
	// A wrapper may have started the program.
	busiest := slices.MaxFunc(processes, func(a, b experiment.Process) int { return cmp.Compare(a.User, b.User) })
	m.Program = filepath.Base(cmp.Or(busiest.Program, m.run.Program))
	for len(processes) > 0 {
		count := 1
		for count < len(processes) && processes[count].PE == processes[0].PE {
			count++
		}
		first := processes[0]
		if first.Start.Before(m.Start) {
			m.Start = first.Start
		}
		if last := m.takeRank(processes[:count]); last.After(end) {
			end = last
		}
		if _, isKnown := nodes[first.Host]; !isKnown {
			nodes[first.Host], m.Nodes = len(m.Nodes), append(m.Nodes, Node{Name: first.Host})
		}
		node := &m.Nodes[nodes[first.Host]]
		node.Ranks++
		node.Work += work["pe."+strconv.Itoa(first.PE)]
		processes = processes[count:]
	}
	for i, node := range m.Nodes {
		m.Nodes[i].Work = rounded(node.Work / float64(node.Ranks))
	}
	m.Elapsed, m.Start = rounded(end.Sub(m.Start).Seconds()), m.Start.UTC().Truncate(time.Millisecond)
	m.CPUSeconds, m.MemoryMiB, m.RankMemoryMiB = rounded(m.CPUSeconds), rounded(m.MemoryMiB), rounded(m.RankMemoryMiB)
}

// takeRank adds the processes of one rank, and returns when the last of them ended.
func (m *measured) takeRank(processes []experiment.Process) (end time.Time) {
	var cpu, memory float64
	leader, team := processes[0], 1
	for _, p := range processes {
		cpu += (p.User + p.System).Seconds()
		memory = max(memory, float64(p.HighWater)/(1<<20))
		if p.Window != nil {
			p.Elapsed = p.Window.Lifetime // the program paused the recording, but kept its cores
		}
		if last := p.Start.Add(p.Elapsed); last.After(end) {
			end = last
		}
		if !p.Child && !p.Start.Before(leader.Start) {
			leader = p // the last program that the process turned into
		}
		workers := 0
		for _, thread := range p.Threads {
			if thread.Worker {
				workers++
			}
		}
		team = max(team, 1+workers)
	}
	switch {
	case leader.Ending != experiment.Exited:
		m.Ending = Killed
	case leader.Status != 0 && m.Ending == Completed:
		m.Ending, m.ExitStatus = Failed, leader.Status
	}
	used := max(team, int(math.Round(cpu/max(end.Sub(processes[0].Start).Seconds(), 0.001))))
	given, err := strconv.ParseUint(m.run.Settings["SLURM_CPUS_PER_TASK"], 10, 16)
	if err != nil || given == 0 {
		given = uint64(used)
	}
	m.RanksRecorded++
	m.Cores += int(given)
	m.CoresUsed += min(used, int(given))
	m.CPUSeconds += cpu
	m.MemoryMiB += memory
	m.RankMemoryMiB = max(m.RankMemoryMiB, memory)
	return end
}

func (m *measured) takeReport() {
	s := &m.Shares
	shares := map[string]*float64{"compute": &s.Compute, "system": &s.System, "mpi": &s.MPI, "mpi_wait": &s.MPIWait,
		"mpi_start": &s.MPI, "openmp_wait": &s.OpenMPWait, "io": &s.IO, "core_wait": &s.CoreWait, "blocked": &s.Blocked}
	for _, part := range m.report.Verdict.Parts {
		if share := shares[part.Key]; share != nil {
			*share = min(rounded(*share+part.Percent), 100)
		}
	}
	for _, phase := range m.table(phaseTable).Children {
		if phase.Label == "PARALLEL" {
			s.OpenMP = rounded(phase.cell(0))
		}
	}
	m.Efficiencies = map[string]float64{}
	for _, efficiency := range m.report.Verdict.Efficiencies {
		m.Efficiencies[efficiency.Key] = rounded(efficiency.Value)
	}
	m.MPICalls = longestCalls(m.table(callTable).Children)
	// Monitoring reads no lines or loops, so it can neither miss them nor call a program healthy.
	m.report.Findings = slices.DeleteFunc(m.report.Findings, func(f finding) bool {
		return f.Kind == "no-debug-info" || f.Kind == "healthy"
	})
	// Doubts about the measurement come first in a report, but would crowd out the advice here.
	slices.SortStableFunc(m.report.Findings, func(a, b finding) int { return cmp.Compare(b.Percent, a.Percent) })
	for _, finding := range first(topFindings, m.report.Findings) {
		m.Findings = append(m.Findings, Finding{finding.Kind, rounded(finding.Percent)})
	}
	files, ranks := m.table(fileTable), float64(m.RanksRecorded)
	m.ReadMiB, m.WrittenMiB = rounded(files.cell(0)*ranks), rounded(files.cell(1)*ranks)
}

// longestCalls gives a collective back its wait, which a report shows apart.
func longestCalls(rows []row) (calls []Call) {
	for _, r := range rows {
		name := strings.TrimSuffix(r.Label, "(sync)")
		at := slices.IndexFunc(calls, func(c Call) bool { return c.Name == name })
		if at < 0 {
			at, calls = len(calls), append(calls, Call{Name: name})
		}
		calls[at] = Call{name, rounded(calls[at].Calls + r.cell(1)), rounded(calls[at].Seconds + r.cell(0))}
	}
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return first(topCalls, calls)
}

func first[T any](count int, items []T) []T { return items[:min(count, len(items))] }
