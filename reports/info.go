package reports

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"pat/internal/experiment"
)

// Info is what an experiment says of itself, for a program that must decide what to do with it.
type Info struct {
	Program, Original string   // the file that ran, and the one that it was made from
	Command           []string // of the first PE
	Launcher          string   // empty for a serial run
	PEs               int
	UsesMPI, Traced   bool
	Settings          map[string]string // the PAT_RT_ variables in force
	Running           bool              // some process had not ended when it was converted
	Status            int               // of the first PE that failed
	MostCPU           time.Duration     // of one PE
	LacksNames        bool              // a binary had been rebuilt or removed
	HasSource         bool
	Quoted            []string          // the binaries that it has names from, and the source files that it holds parts of
	HasEnded          bool              // every PE left data, and ended by itself, and no child runs on
	CPU               experiment.CPU    // of the first PE
	Ceilings          *Ceilings         // nil where it has none
	Origin            experiment.Origin // for sampler.RawFiles.AreNewer
}

// Info reads no values.
func (e *Experiment) Info() Info {
	data, run := e.data, e.data.Run
	info := Info{Program: run.Program, Original: run.Original, Command: run.Command, Launcher: run.Launcher, PEs: run.PEs,
		UsesMPI: run.UsesMPI, Traced: run.Mode == experiment.Traced, Settings: run.Settings, Origin: data.Origin,
		LacksNames: slices.ContainsFunc(data.Notes, func(n experiment.Note) bool { return n.Kind == experiment.ChangedBinary }),
		HasSource:  data.HasText()}
	pes, cpu := 0, time.Duration(0)
	for i := range data.Processes {
		p := &data.Processes[i]
		if i == 0 || p.PE != data.Processes[i-1].PE {
			pes, cpu = pes+1, 0
		}
		cpu += p.User + p.System
		info.Running, info.MostCPU = info.Running || p.Ending == experiment.Running, max(info.MostCPU, cpu)
		if !p.Child {
			info.Status = cmp.Or(info.Status, p.Status)
		}
	}
	info.CPU, info.Ceilings = run.CPU, run.Ceilings
	info.HasEnded = pes == run.PEs && !slices.ContainsFunc(data.Processes, func(p experiment.Process) bool {
		return p.Ending == experiment.Running || p.Ending == experiment.CutShort && !p.Child
	})
	isSeen := map[int]bool{experiment.None: true}
	for _, function := range data.Functions {
		if !isSeen[function.Module] && filepath.IsAbs(data.Modules[function.Module].Path) {
			info.Quoted = append(info.Quoted, data.Modules[function.Module].Path)
		}
		isSeen[function.Module] = true
	}
	for _, source := range data.Sources {
		if len(source.Excerpts) > 0 {
			info.Quoted = append(info.Quoted, source.Location())
		}
	}
	return info
}
