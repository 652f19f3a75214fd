package advice

import (
	"cmp"
	"maps"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// isImporting leaves out MPI's start, which importing mpi4py brings about.
func (r *run) isImporting(id experiment.ContextID) bool {
	return r.python != nil && r.python[id].importing != "" && !r.sites[id].activity.IsMPI()
}

// setImportsApart keeps the rules for code and for files from what happens once, and has a rule of its own.
func (r *run) setImportsApart() {
	for id := range r.python {
		if s := &r.sites[id]; r.isImporting(experiment.ContextID(id)) {
			s.activity, s.routine, s.call = experiment.InLibrary, none, none
		}
	}
}

// takeImports moves a PE's imports out of the parts that they would pass for.
func (p *pe) takeImports() {
	running := min(ratio(p.importCPU, p.compute+p.kernel), 1)
	p.importing = running * (p.compute + p.kernel)
	p.compute, p.kernel = (1-running)*p.compute, (1-running)*p.kernel
	// A wait during which another thread ran, as a BLAS's do when they start, has not counted as blocked.
	waiting := p.importWait
	for _, part := range []*float64{&p.blocked, &p.compute, &p.queued} {
		moved := min(waiting, *part)
		p.importing, *part, waiting = p.importing+moved, *part-moved, waiting-moved
	}
}

// imported is the time of importing one package.
type imported struct {
	name                          string
	seconds, compiling, avoidable float64
}

// listImports puts the most avoidable first. Finding and compiling modules always is. So is running one, unless it
// is of an installed package that the run goes on to use.
func (r *run) listImports() (list []*imported, slowest spot) {
	isUsed, compiles := map[string]bool{}, make([]bool, len(r.Contexts))
	spent := slices.Clone(r.seconds)
	for key, seconds := range r.waits {
		if key.leads && key.metric.IsCause() {
			spent[key.context] += seconds
		}
	}
	isInstalled, below := map[string]bool{}, slices.Clone(spent)
	for id, c := range slices.Backward(r.Contexts[1:]) {
		below[c.Parent] += below[id+1]
	}
	for id, c := range r.Contexts[1:] {
		compiles[id+1] = compiles[c.Parent]
		if c.Kind.IsFunction() {
			name := r.packageOf(c.Ref)
			isUsed[name] = isUsed[name] || r.python[id+1].importing == "" && below[id+1] > 0
			isInstalled[name] = isInstalled[name] || r.isPackaged(c.Ref)
			compiles[id+1] = compiles[id+1] || r.name(c.Ref) == "importlib._bootstrap_external.SourceLoader.source_to_code"
		}
	}
	byName := map[string]*imported{}
	for id, p := range r.python {
		if !r.isImporting(int32(id)) || spent[id] == 0 {
			spent[id] = 0
			continue
		}
		if byName[p.importing] == nil {
			byName[p.importing] = &imported{name: p.importing}
		}
		i := byName[p.importing]
		i.seconds, i.compiling = i.seconds+spent[id], i.compiling+pick(compiles[id], spent[id], 0)
		if isNeeded := isInstalled[i.name] && (isUsed[i.name] || i.name == "mpi4py"); compiles[id] || !isNeeded {
			i.avoidable += spent[id]
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *imported) int {
		return cmp.Or(cmp.Compare(b.avoidable, a.avoidable), cmp.Compare(a.name, b.name))
	}), r.hottestSpot(spent, anywhere)
}

func slowImports(r *run) *document.Finding {
	if r.mean.importing < slowImport || r.ofQuiet(r.mean.importing) < hotPython || len(r.pes) < 2 {
		return nil
	}
	list, slowest := r.listImports()
	all := sum(list, func(i *imported) float64 { return i.seconds })
	avoidable, compiling := sum(list, func(i *imported) float64 { return i.avoidable }), sum(list, func(i *imported) float64 { return i.compiling })
	if avoidable < slowImport/2 {
		return nil
	}
	f := &document.Finding{Title: "Slow imports", Seconds: r.mean.importing * avoidable / all, Place: r.place(slowest),
		Text: sprintf("Each of %s ranks spends %s on imports, most of it on %s. The saving leaves out the installed packages "+
			"that the run goes on to use.", count(float64(len(r.pes))), duration(r.mean.importing),
			enumerate(filter(list, func(i *imported) bool { return i.avoidable >= list[0].avoidable/10 }), func(i *imported) string {
				return sprintf("%s (%s)", i.name, duration(i.seconds))
			})),
		Advice: "Import a package inside the function that needs it, and move work out of the top of modules. On a shared " +
			"file system, keep the environment in one file, such as a container's image, or copy it to the nodes.",
		Command: r.report("-O phases")}
	if compiling >= avoidable/2 {
		f.Text += sprintf(" For %s of that, every rank compiles source that has no cached bytecode.", duration(compiling))
		f.Advice = "Compile it once, with python3 -m compileall on its folder. Where you may not write there, first set " +
			"PYTHONPYCACHEPREFIX to a folder of your own, and keep that set for the job."
		f.Seconds = r.mean.importing * compiling / all
	}
	return f
}
