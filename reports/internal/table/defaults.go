package table

import (
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// defaults are the tables of the default report. It shows the first always, and the others where they have data.
var defaults = []struct {
	name  string // of a preset, and then any settings that keep it short
	suits func(*experiment.Experiment) bool
}{
	{"samp_profile", isSampled},
	{"profile", func(e *experiment.Experiment) bool { return !isSampled(e) }},
	{"python_own min_ti_pct=2", (*experiment.Experiment).UsesPython},
	{"samp_profile+src min_sa_pct=2", func(e *experiment.Experiment) bool { return isSampled(e) && hasNativeLines(e) }},
	{"profile+src min_ti_pct=2", func(e *experiment.Experiment) bool { return !isSampled(e) && hasNativeLines(e) }},
	{Accelerator + " " + BriefAccelerator, (*experiment.Experiment).UsesDevices},
	{Devices + " dv=[mmm],pe=HIDE", (*experiment.Experiment).UsesDevices},
	{DeviceIdle + " min_Ad_pct=5", (*experiment.Experiment).UsesDevices},
	{"regions", HasRegions},
	{"samp_loops min_sa_pct=2", func(e *experiment.Experiment) bool { return isSampled(e) && len(e.Loops) > 0 }},
	{"loop_times", func(e *experiment.Experiment) bool { return !isSampled(e) && len(e.Loops) > 0 }},
	{Limits, hasLogs},
	{"load_balance_group", func(e *experiment.Experiment) bool { return !isSampled(e) && e.Run.PEs > 1 }},
	{"omp", hasWorkers},
	{"thread_times", hasWorkers},
	{"blocked min_bl_pct=2", nil},
	{"locks min_bh_pct=2", nil},
	{"mpi_time", isSampled},
	{"mpi_wait min_mp_pct=2,pa=HIDE,pe=HIDE", hasPartners},
	{WaitCauses, hasPartners},
	{"python_mpi min_mt_pct=2", (*experiment.Experiment).UsesPython},
	{"critical_path min_cr_pct=2", func(e *experiment.Experiment) bool { return e.Run.Trace != nil && (e.Run.PEs > 1 || hasWorkers(e)) }},
	{"mpi_callers min_mb_pct=0.95,max_depth=2", nil},
	{"read_stats fi=[max10]", nil},
	{"write_stats fi=[max10]", nil},
	{"heap_hiwater max_depth=2", nil},
	{"heap_leaks max_depth=2", nil},
	{"events min_ev_pct=2", nil},
	{"hwpc", nil},
	{"program_energy", nil},
	{"program_time", nil},
	{"program_usage", nil},
}

const detailedByDefault = 6

func isSampled(e *experiment.Experiment) bool { return e.Run.MainMetric().IsSampled() }

// HasRegions tells whether the program marked regions through the API.
func HasRegions(e *experiment.Experiment) bool {
	return slices.ContainsFunc(e.Contexts, func(c experiment.Context) bool { return c.Kind == experiment.KindRegion })
}

func hasWorkers(e *experiment.Experiment) bool {
	return slices.ContainsFunc(e.Processes, func(p experiment.Process) bool {
		return slices.ContainsFunc(p.Threads, func(t experiment.Thread) bool { return t.Worker })
	})
}

// Defaults returns the presets of the default report for an experiment.
func Defaults(e *experiment.Experiment) (suited []*Preset) {
	for _, d := range defaults {
		if d.suits == nil || d.suits(e) {
			name, settings, _ := strings.Cut(d.name, " ")
			preset, _ := findPreset(name)
			shortened := *preset
			shortened.settings += "," + settings
			shortened.detailed = detailedByDefault
			suited = append(suited, &shortened)
		}
	}
	return suited
}

// IsSlight tells whether a default table says nothing of the program: any program may read a time zone, or print a line.
func IsSlight(t *document.Table) bool {
	isOfFiles := len(t.Columns) > 1 && slices.Contains([]string{"rt,rb", "wt,wb"}, t.Columns[0].Key+","+t.Columns[1].Key)
	return isOfFiles && IsSlightIO(t.Total.Number(0), t.Total.Number(1))
}

// IsSlightIO judges the reads, or the writes, of a PE.
func IsSlightIO(seconds, mebibytes float64) bool { return seconds < 0.1 && mebibytes < 4.0/1024 }
