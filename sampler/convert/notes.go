package convert

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/internal/probe"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/sampler/xf"
)

// noteTracing says what pat-build was asked to trace and this process did not.
func (r *recording) noteTracing() {
	r.noteStops()
	r.addSlowdown()
	executable := r.modules[1]
	if !r.isTraced || executable == nil || r.process.Child || r.executable().manifest == nil {
		return
	}
	manifest, lender := executable.manifest, r.raw.Settings().Text(settings.Probes)
	if lender != "" && !manifest.Tracing {
		manifest = once(&executable.functions, "lent", func() *probe.Manifest { return lentManifest(lender) })
	}
	for _, note := range once(&executable.functions, "refusals", func() []string { return refusalNotes(manifest) }) {
		r.Note(experiment.RefusedFunction, note)
	}
	for _, library := range manifest.Libraries {
		i := slices.IndexFunc(r.modules, func(b *binary) bool { return b != nil && b.plan == library.Plan })
		if i >= 0 {
			r.binaryOf(uint32(i)) // its names may be needed through its probe object alone
		} else if (lender == "" || !r.hasCompany) && !r.hasDealtWith(filepath.Base(library.Original)) {
			r.Note(experiment.LibraryNotTraced, fmt.Sprintf("Nothing in %s was traced: the program did not load that file, "+
				"or did so in a way that Pat cannot follow, such as dlmopen.", library.Original), r.pe)
		}
	}
}

// lentManifest is empty if the file is gone.
func lentManifest(path string) *probe.Manifest {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if manifest, _ := probe.ReadManifest(path); manifest != nil {
			return manifest
		}
	}
	return &probe.Manifest{}
}

// hasDealtWith tells whether the runtime traced some library of a name, or said why it did not.
func (r *recording) hasDealtWith(name string) bool {
	return slices.ContainsFunc(r.modules, func(b *binary) bool { return b != nil && b.plan != 0 && filepath.Base(b.path) == name }) ||
		slices.ContainsFunc(r.raw.TextsOf(xf.TextWarning), func(warning string) bool { return strings.Contains(warning, "/"+name+" ") })
}

// noteCostlyWrappers warns when many samples fell in the runtime, outside any probe. That cost stays in the times.
func (r *recording) noteCostlyWrappers() {
	const fewest, severalTicks = 10, 40 * time.Millisecond // one tick of the kernel may stand for many samples
	var all, own int64
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; r.isTraced && n.Kind.HoldsSamples() && n.Value(0) > 0 {
			all += n.Value(0)
			if n.Kind == xf.KindFrame && r.keyOf(xf.Code(n.Key)).binary.isOwn && r.pathOf(int32(i)).inWrapper {
				own += n.Value(0)
			}
		}
	}
	if own >= fewest && own*10 > all && float64(own)*float64(r.raw.IntervalNs) >= float64(severalTicks) {
		r.Note(experiment.CostlyWrappers, "Counting library calls took over a tenth of the CPU time, and swells the times "+
			"of those calls and their callers. The counts are exact; for truer times, trace fewer groups with -g, or sample.", r.pe)
	}
}

func refusalNotes(manifest *probe.Manifest) (notes []string) {
	const mostNames = 20
	byReason := map[string][]string{}
	for _, refusal := range manifest.Refusals {
		if refusal.Reason != probe.EntryPointReason {
			byReason[refusal.Reason] = append(byReason[refusal.Reason], refusal.Name)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		list := text.Few(byReason[reason], mostNames, " and %d more, which pat-build named")
		notes = append(notes, fmt.Sprintf("Not traced, because %s: %s.", reason, list))
	}
	return notes
}

func noteMissingRanks(whole *experiment.Builder, files []rawFile) {
	const mostListed = 1 << 16
	var listed []int
	missing, next := 0, 0
	for _, span := range whole.Run.Settings.Ranks("PAT_RT_EXPFILE_PES") {
		for next = max(next, span.First); next <= min(span.Last, whole.Run.PEs-1); next++ {
			for len(files) > 0 && files[0].pe < next {
				files = files[1:]
			}
			if len(files) > 0 && files[0].pe == next {
				continue
			}
			if missing++; missing <= mostListed {
				listed = append(listed, next)
			}
		}
	}
	note := fmt.Sprintf("%d of the %d ranks left no raw file, and the figures are those of the rest. "+
		"They did not start, ran without Pat, or could not write here; look for a warning in the job's output.",
		missing, whole.Run.PEs)
	if missing > mostListed {
		note += fmt.Sprintf(" Only the first %d are listed.", mostListed)
	}
	if missing > 0 {
		whole.Note(experiment.MissingRank, note, listed...)
	}
}

// tidyNotes puts notes in a fixed order, and sums up a flood of one kind.
func tidyNotes(notes []experiment.Note) (tidy []experiment.Note) {
	const mostOfAKind = 20
	byKind := map[experiment.NoteKind][]experiment.Note{}
	for _, note := range notes {
		byKind[note.Kind] = append(byKind[note.Kind], note)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		some := byKind[kind]
		slices.SortFunc(some, func(a, b experiment.Note) int {
			return cmp.Or(slices.Compare(a.PEs, b.PEs), cmp.Compare(a.Text, b.Text))
		})
		if len(some) > mostOfAKind+1 {
			rest := experiment.Note{
				Kind: kind, Text: fmt.Sprintf("%d more notes of this kind are left out.", len(some)-mostOfAKind),
			}
			for _, note := range some[mostOfAKind:] {
				rest.PEs = append(rest.PEs, note.PEs...)
			}
			slices.Sort(rest.PEs)
			rest.PEs = slices.Compact(rest.PEs)
			some = append(some[:mostOfAKind], rest)
		}
		tidy = append(tidy, some...)
	}
	return tidy
}
