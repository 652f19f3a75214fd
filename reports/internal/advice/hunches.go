package advice

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
)

// What makes a hunch plausible. The shares are of the run.
const (
	someShare   = 0.03
	someWaiting = 0.05
	muchWaiting = 0.2
	largeMemory = 64 << 20 // well past what the TLB reaches in small pages
)

// Hunches returns the remedies that the run makes plausible, though no profile can say what they save. They are no advice
// until a trial has shown a gain. Each finding has only a kind and remedies, and some concern this machine.
func (s *Survey) Hunches(ctx context.Context) ([]document.Finding, error) {
	r, err := s.conclude(ctx)
	if err != nil || r.Run.Imported || len(r.pes) == 0 {
		return nil, err
	}
	return []document.Finding{
		{Kind: "allocation", Remedies: r.allocatorHunches()},
		{Kind: "pages", Remedies: r.pageHunches()},
		{Kind: "binding", Remedies: r.bindingHunches()},
		{Kind: "teams", Remedies: r.teamHunches()},
	}, nil
}

var allocators = []struct{ name, library string }{
	{"jemalloc", "libjemalloc.so.2"}, {"TCMalloc", "libtcmalloc_minimal.so.4"}, {"mimalloc", "libmimalloc.so.2"},
}

func (r *run) allocatorHunches() (remedies []document.Remedy) {
	hasOwn := slices.ContainsFunc(r.Modules, func(m experiment.Module) bool { return strings.Contains(path.Base(m.Path), "malloc") })
	if hasOwn {
		return nil
	}
	if r.share(r.faultTime()) >= someShare && r.faults()*r.pageBytes() >= churn*r.overPEs(func(p *pe) float64 { return p.highWater }) {
		remedies = append(remedies, keepFreedMemory())
	}
	// Time in the kernel is for the remedy above to save.
	inHeap := doing(experiment.InHeap)
	if r.share(r.blame(inHeap)-r.stretch*r.total(r.inKernel, inHeap)) < someShare {
		return remedies
	}
	for _, a := range allocators {
		if library := r.besideLibc(a.library); library != "" {
			remedies = append(remedies, setting(a.name+" as the allocator", "LD_PRELOAD", library))
		}
	}
	return remedies
}

// besideLibc looks for a library that can be preloaded on the user's search path, and in the folder of the run's libc.
func (r *run) besideLibc(name string) string {
	folders := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	for _, m := range r.Modules {
		if base := path.Base(m.Path); strings.HasPrefix(base, "libc.so") || strings.HasPrefix(base, "libc-2") {
			folders = append(folders, path.Dir(m.Path))
		}
	}
	for _, folder := range folders {
		library := path.Join(folder, name)
		if _, err := os.Stat(library); err == nil && path.IsAbs(library) && !strings.Contains(library, " ") {
			return library
		}
	}
	return ""
}

// pageHunches asks for huge pages where the kernel gives them only to those who ask.
func (r *run) pageHunches() []document.Remedy {
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if r.most(func(p *pe) float64 { return p.highWater }) < largeMemory || !strings.Contains(string(mode), "[madvise]") {
		return nil
	}
	return []document.Remedy{hugePages()}
}

// largestTeam is 0 for a program with no parallel regions.
func (r *run) largestTeam() int {
	if r.allRegions().teams == 0 && !r.machine.Workers {
		return 0
	}
	return max(int(r.most(func(p *pe) float64 { return p.team })), 1)
}

// allowedCores is how many cores the first thread of the first PE may use.
func (r *run) allowedCores() (count int) {
	for _, span := range text.ReadRanges(r.machine.PEs[0].Threads[0].Cores) {
		count += max(span.Last-span.First, 0) + 1
	}
	return count
}

func (r *run) bindingHunches() []document.Remedy {
	team, cores, neighbours := max(r.largestTeam(), 1), r.allowedCores(), len(r.machine.PEs[0].Node.PEs)
	threads := setting("Bind each thread to a core", "OMP_PROC_BIND", "spread", "OMP_PLACES", "cores")
	switch {
	case neighbours > 1 && cores >= 2*team && cores >= neighbours*team: // the ranks roam
		return r.binding(team)
	case team > 1 && cores >= team && (neighbours == 1 || r.crowd.seconds == 0): // else ranks would bind to the same cores
		return []document.Remedy{threads}
	}
	return nil
}

func (r *run) teamHunches() (remedies []document.Remedy) {
	team, waiting := r.largestTeam(), r.share(r.mean.openMPWait)
	hasCores := r.crowd.seconds == 0 && r.share(r.mean.queued) < busyMachine
	if team > 1 && waiting >= someWaiting {
		if hasCores {
			remedies = append(remedies, spinningWaits())
		}
		if !r.teamsSleep() { // a thread that spins takes from any other on its core
			remedies = append(remedies, setting("Threads sleep as they wait", "OMP_WAIT_POLICY", "passive"))
		}
	}
	if team > 1 && waiting >= muchWaiting {
		remedies = append(remedies, teamOf(team/2))
	}
	if room := r.allowedCores() / len(r.machine.PEs[0].Node.PEs); hasCores && team > 0 && room > team && waiting < muchWaiting {
		remedies = append(remedies, teamOf(room))
	}
	return remedies
}
