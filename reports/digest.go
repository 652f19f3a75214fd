package reports

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/internal/version"
	"pat/reports/internal/advice"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
	"pat/reports/jobs"
)

const (
	topCalls    = 5
	topFindings = 3
)

// Digest is a job step in brief, as monitor mode gives it: the record that a site keeps, and a text for the user.
// Its figures are those of any report.
type Digest struct {
	jobs.Record
	Notes  []string // the text shows the first two
	run    experiment.Run
	report *document.Document
}

// The tables that a step is measured by.
const (
	functionTable = iota
	callTable
	rankTable
	fileTable
	phaseTable
	kernelTable
)

var stepTables = []Table{
	functionTable: {Columns: "sa%", Levels: "fu"},
	callTable:     {Columns: "mt,mn", Levels: "fu"},
	rankTable:     {Columns: "pt,mt", Levels: "pe"},
	fileTable:     {Columns: "rb,wb", Levels: "to"},
	phaseTable:    {Columns: "ot%", Levels: "ph"},
	kernelTable:   {Columns: "At,An", Levels: "ke"},
	{Report: "advice"},
}

// Digest measures the run as a job step.
func (e *Experiment) Digest(ctx context.Context) (*Digest, error) {
	r, err := New(Options{Tables: stepTables, NoThresholds: true})
	if err != nil {
		return nil, err
	}
	d := &Digest{run: e.data.Run}
	run := e.run()
	if d.report, err = r.document(ctx, run); err != nil {
		return nil, err
	}
	d.report.Verdict = cmp.Or(d.report.Verdict, &document.Verdict{})
	settings := d.run.Settings
	d.Record = jobs.Record{PatVersion: version.Number, Step: jobs.Step{
		Schema: jobs.Schema, Cluster: settings["SLURM_CLUSTER_NAME"], Job: settings["SLURM_JOB_ID"], Number: settings["SLURM_STEP_ID"],
		Account: settings["SLURM_JOB_ACCOUNT"], Partition: settings["SLURM_JOB_PARTITION"],
		Ranks: d.run.PEs, Ending: jobs.Completed,
	}}
	d.takeProcesses(run.Processes, run.Machine.PEs)
	d.takeDevices(run.Machine.Devices())
	d.takeReport()
	for _, note := range e.data.Notes {
		if note.Kind == experiment.RuntimeWarning || note.Kind == experiment.UnwrappedMPI {
			d.Notes = append(d.Notes, note.Text)
		}
	}
	return d, nil
}

// table gives a table with no data as one of zeros.
func (d *Digest) table(index int) *document.Row {
	t := d.report.Tables[index]
	return cmp.Or(t.Total, &document.Row{Cells: make([]any, len(t.Columns))})
}

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func (d *Digest) takeProcesses(processes []experiment.Process, pes []*machine.PE) {
	work := map[string]float64{}
	for _, rank := range d.table(rankTable).Children {
		work[rank.Label] = max(rank.Number(0)-rank.Number(1), 0)
	}
	var end time.Time
	d.Start = processes[0].Start
	// A wrapper may have started the program.
	busiest := slices.MaxFunc(processes, func(a, b experiment.Process) int { return cmp.Compare(a.User, b.User) })
	d.Program = filepath.Base(cmp.Or(busiest.Program, d.run.Program))
	for _, pe := range pes {
		first := pe.Processes[0]
		if first.Start.Before(d.Start) {
			d.Start = first.Start
		}
		if last := d.takeRank(pe.Processes); last.After(end) {
			end = last
		}
		if int(pe.Node.Index) == len(d.Nodes) {
			d.Nodes = append(d.Nodes, jobs.Node{Name: pe.Node.Host, Ranks: len(pe.Node.PEs)})
		}
		d.Nodes[pe.Node.Index].Work += work["pe."+strconv.Itoa(pe.Number)]
	}
	for i, node := range d.Nodes {
		d.Nodes[i].Work = rounded(node.Work / float64(node.Ranks))
	}
	d.Elapsed, d.Start = rounded(end.Sub(d.Start).Seconds()), d.Start.UTC().Truncate(time.Millisecond)
	d.CPUSeconds, d.MemoryMiB, d.RankMemoryMiB = rounded(d.CPUSeconds), rounded(d.MemoryMiB), rounded(d.RankMemoryMiB)
}

// takeRank adds the processes of one rank, and returns when the last of them ended.
func (d *Digest) takeRank(processes []experiment.Process) (end time.Time) {
	var cpu, memory float64
	leader, team := processes[0], 1
	for _, p := range processes {
		cpu += (p.User + p.System).Seconds()
		memory = max(memory, float64(p.HighWater)/(1<<20))
		if last := p.Start.Add(p.Lifetime()); last.After(end) { // a program that pauses the recording keeps its cores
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
		d.Ending = jobs.Killed
	case leader.Status != 0 && d.Ending == jobs.Completed:
		d.Ending, d.ExitStatus = jobs.Failed, leader.Status
	}
	used := max(team, int(math.Round(cpu/max(end.Sub(processes[0].Start).Seconds(), 0.001))))
	given, err := strconv.ParseUint(d.run.Settings["SLURM_CPUS_PER_TASK"], 10, 16)
	if err != nil || given == 0 {
		given = uint64(used)
	}
	d.RanksRecorded++
	d.Cores += int(given)
	d.CoresUsed += min(used, int(given))
	d.CPUSeconds += cpu
	d.MemoryMiB += memory
	d.RankMemoryMiB = max(d.RankMemoryMiB, memory)
	return end
}

func (d *Digest) takeDevices(devices []*machine.Device) {
	var busy float64
	for _, device := range devices {
		busy += device.BusyTime().Seconds()
	}
	if d.Devices = len(devices); busy > 0 {
		d.DeviceBusy = min(rounded(100*busy/float64(d.Devices)/max(d.Elapsed, 0.001)), 100)
	}
}

func (d *Digest) takeReport() {
	s := &d.Shares
	shares := map[string]*float64{"compute": &s.Compute, "system": &s.System, "mpi": &s.MPI, "mpi_wait": &s.MPIWait,
		"mpi_start": &s.MPI, "openmp_wait": &s.OpenMPWait, "io": &s.IO, "core_wait": &s.CoreWait, "blocked": &s.Blocked,
		"lock_wait": &s.Blocked, "importing": &s.Compute, "device": &s.Device}
	for _, part := range d.report.Verdict.Parts {
		if share := shares[part.Key]; share != nil {
			*share = min(rounded(*share+part.Percent), 100)
		}
	}
	for _, phase := range d.table(phaseTable).Children {
		if phase.Label == "PARALLEL" {
			s.OpenMP = rounded(phase.Number(0))
		}
	}
	d.Efficiencies = map[string]float64{}
	for _, efficiency := range d.report.Verdict.Efficiencies {
		d.Efficiencies[efficiency.Key] = rounded(efficiency.Value)
	}
	d.MPICalls = longestCalls(d.table(callTable).Children)
	// Monitoring reads no lines or loops, so it can neither miss them nor sum up how its code does.
	d.report.Findings = slices.DeleteFunc(d.report.Findings, func(f document.Finding) bool {
		return f.Kind == "no-debug-info" || f.Kind == document.Healthy || f.Kind == advice.NotJudged
	})
	// Doubts about the measurement come first in a report, but would crowd out the advice here.
	slices.SortStableFunc(d.report.Findings, func(a, b document.Finding) int { return cmp.Compare(b.Percent, a.Percent) })
	for _, finding := range first(topFindings, d.report.Findings) {
		d.Findings = append(d.Findings, jobs.Finding{Kind: finding.Kind, Percent: rounded(finding.Percent)})
	}
	files, ranks := d.table(fileTable), float64(d.RanksRecorded)
	d.ReadMiB, d.WrittenMiB = rounded(files.Number(0)*ranks), rounded(files.Number(1)*ranks)
}

// longestCalls gives a collective back its wait, which a report shows apart.
func longestCalls(rows []*document.Row) (calls []jobs.Call) {
	for _, r := range rows {
		name := strings.TrimSuffix(r.Label, "(sync)")
		at := slices.IndexFunc(calls, func(c jobs.Call) bool { return c.Name == name })
		if at < 0 {
			at, calls = len(calls), append(calls, jobs.Call{Name: name})
		}
		calls[at].Calls, calls[at].Seconds = rounded(calls[at].Calls+r.Number(1)), rounded(calls[at].Seconds+r.Number(0))
	}
	slices.SortStableFunc(calls, func(a, b jobs.Call) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return first(topCalls, calls)
}

func first[T any](count int, items []T) []T { return items[:min(count, len(items))] }
