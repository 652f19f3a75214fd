package convert

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/object"
	"pat/sampler/xf"
)

// batch builds the experiment of some PEs. Ranks mostly run the same code, so it remembers what it has worked out.
type batch struct {
	*experiment.Builder
	*Converter
	*workspace

	functions    map[*function]int
	loops        map[*object.Loop]int
	instructions map[codeKey]*instruction
	listed       map[*instruction]*experiment.Instruction
	frames       map[frameKey]*stack // those that a stack has no room for
	totals       experiment.Sums
	cuts         map[string]*stack
	counters     []string
	logged       logged
	vectorBits   int    // of the CPU that ran the file at hand
	start        *stack // where every stack begins

	// lastValue and lastTimed hold, for each context, where its latest one was put, so that the next may join it.
	lastValue, lastTimed []int32
}

type codeKey struct {
	binary  *binary
	address uint64
}

// result is one converted process.
type result struct {
	rawFile
	account
	process      experiment.Process
	run          experiment.Run
	measurements experiment.Measurements
}

// workspace is memory that one batch leaves to the next.
type workspace struct {
	reader xf.Reader
	packer ap2.Packer
	spare  experiment.Measurements // for the next process to fill
	recent [1 << recentBits]recentInstruction
}

var workspaces = sync.Pool{New: func() any { return &workspace{reader: xf.Reader{KeepsOpen: true}} }}

// A part ends at either bound, so that ranks with many stacks take no more memory than others.
const mostBytesInPart, mostContextsInPart = 2 << 20, 1 << 17

// convertBatch converts the files of one PE or more. The part's Origin says how many.
func (c *Converter) convertBatch(ctx context.Context, files []rawFile) (*ap2.Part, error) {
	b := &batch{
		Builder: experiment.NewBuilder(), Converter: c, workspace: workspaces.Get().(*workspace),
		listed:    map[*instruction]*experiment.Instruction{},
		functions: map[*function]int{}, loops: map[*object.Loop]int{},
		instructions: map[codeKey]*instruction{}, frames: map[frameKey]*stack{},
		cuts: map[string]*stack{}, start: &stack{isStarting: true, isOutermost: true},
	}
	b.Origin = experiment.Origin{Job: c.job, Unsettled: map[string]uint64{}}
	reader := &b.reader
	clear(b.recent[:])
	var results []result
	for i, file := range files {
		if ctx.Err() != nil {
			break
		}
		if file.isBrief() {
			results = append(results, b.convertBrief(ctx, reader, file, results)...)
		} else if raw := b.read(reader, file); raw != nil {
			hasCompany := i > 0 && files[i-1].pe == file.pe || i+1 < len(files) && files[i+1].pe == file.pe
			results = append(results, b.convertFile(ctx, raw, file, hasCompany))
		}
		if b.Origin.Files++; i+1 < len(files) && files[i+1].pe == file.pe {
			continue
		}
		if len(results) > 0 {
			b.addPE(results)
		}
		if results = results[:0]; b.packer.Size() > mostBytesInPart || len(b.Contexts) > mostContextsInPart {
			break
		}
	}
	b.Run.Counters = b.counters
	block, isEmpty := b.packer.Pack(), len(b.Processes) == 0
	reader.Close()
	workspaces.Put(b.workspace)
	return &ap2.Part{Experiment: b.Experiment, Totals: b.totals.Take(), Each: func(visit func(ap2.Packed) error) error {
		if isEmpty {
			return nil
		}
		return visit(block)
	}}, ctx.Err()
}

// read returns nil, with a note, for a file that is of no use.
func (b *batch) read(reader *xf.Reader, file rawFile) *xf.File {
	raw, err := reader.Read(b.path(file))
	switch {
	case err != nil:
	case b.job != 0 && raw.Job != b.job:
		err = fmt.Errorf("it is of another run (job %x, not %x), or its header is damaged", raw.Job, b.job)
	case b.pes != 0 && file.pe >= b.pes && int(raw.PECount) > b.pes:
		err = fmt.Errorf("it is of another run (of %d PEs, not %d), or its header is damaged", raw.PECount, b.pes)
	case int(raw.PE) != file.pe:
		err = fmt.Errorf("it holds PE %d, so it was renamed or its header is damaged", raw.PE)
	default:
		return raw
	}
	if b.Origin.Unsettled[file.name] = 0; raw != nil {
		b.Origin.Unsettled[file.name] = raw.Progress()
	}
	b.Note(experiment.DamagedFile, fmt.Sprintf("%s is left out: %v.", file.name, err), file.pe)
	return nil
}

func (b *batch) convertFile(ctx context.Context, raw *xf.File, file rawFile, hasCompany bool) result {
	r := b.newRecording(raw, file.pe)
	r.hasCompany, b.vectorBits = hasCompany, int(raw.VectorBits)
	if len(b.instructions) == 0 {
		r.symbolizeInParallel(ctx)
	}
	r.addSamples()
	r.addInstructionSamples()
	r.addBlocked()
	r.addMeasurements()
	r.addDevices()
	r.addWork()
	r.addRegions()
	r.addSystemCalls()
	r.addCounters()
	r.addOverflows()
	r.addRates()
	r.noteTracing()
	r.noteCostlyWrappers()
	r.noteUnwrappedMPI()
	r.noteUnreadPython()
	r.noteUncountedIO()
	r.check()
	for _, warning := range raw.TextsOf(xf.TextWarning) {
		b.Note(experiment.RuntimeWarning, "The run warned: "+warning+".", file.pe)
	}
	if raw.Ending != xf.Exited || raw.Damage != "" {
		b.Origin.Unsettled[file.name] = raw.Progress()
	}
	// A file that is read while it grows may seem to lack a part.
	if raw.Damage != "" && r.process.Ending != experiment.Running {
		b.Note(experiment.DamagedFile, fmt.Sprintf("%s is damaged: %s. What could be read of it is counted; "+
			"if it is a copy, copy it again.", file.name, raw.Damage), file.pe)
	}
	logs := append(r.logs(file.name), r.streamLogs(file.name)...)
	measurements := experiment.Measurements{Values: r.values, Timeline: r.timeline(), Logs: logs}
	converted := result{file, accountOf(raw), r.process, r.describeRun(), measurements}
	b.addUnsampledThreads(&converted, raw)
	return converted
}

// addPE adds the processes of one PE, in the order of their starts.
func (b *batch) addPE(results []result) {
	slices.SortStableFunc(results, func(a, b result) int {
		return cmp.Or(compareBools(a.isLater, b.isLater), a.process.Start.Compare(b.process.Start))
	})
	findIdleParents(results)
	if len(b.Processes) == 0 {
		b.Run = spokesman(results).run
	}
	latest := map[int]int{} // a PE's processes share a host
	for _, r := range b.withUnsampledChildren(results) {
		if earlier, found := latest[r.process.PID]; found && b.Processes[earlier].Host == r.process.Host &&
			b.Processes[earlier].Ending != experiment.Exited {
			b.Processes[earlier].Ending = experiment.Replaced
		}
		latest[r.process.PID], r.measurements.Process = len(b.Processes), len(b.Processes)
		b.Processes = append(b.Processes, r.process)
		b.Run.Include(r.run)
		b.packer.Add(r.measurements)
		b.addToTotals(r.measurements)
		b.spare = r.measurements
	}
}

// addToTotals uses up the values.
func (b *batch) addToTotals(m experiment.Measurements) {
	pending := m.Values[:0]
	for _, v := range m.Values {
		if b.IsPending(v) {
			pending = append(pending, v)
		} else {
			b.totals.Add(v)
		}
	}
	b.packer.AddPending(m.Process, pending)
}

// spokesman is the process whose program the run is of: an instrumented one, or else the busiest,
// since the first may be a shell script.
func spokesman(results []result) result {
	return slices.MaxFunc(results, func(a, b result) int {
		return cmp.Or(compareBools(a.run.Program != a.run.Original, b.run.Program != b.run.Original),
			cmp.Compare(a.process.User+a.process.System, b.process.User+b.process.System))
	})
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
