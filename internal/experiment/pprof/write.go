// Package pprof converts between experiments and the profiles of github.com/google/pprof.
package pprof

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
)

// WriteOptions says how much a profile tells apart.
type WriteOptions struct {
	Labels      bool // give each sample its rank and thread, instead of summing over them
	Interpreter bool // keep the frames of Python's interpreter
}

// The names of labels, which Read knows too.
const rankLabel, threadLabel = "rank", "thread"

// sampleType is a column of a profile: a metric, or the time that its samples stand for.
type sampleType struct {
	*profile.ValueType
	metric   experiment.Metric
	factor   int64
	optional bool // left out where no sample has it
}

// sampleTypes lists what a run exports, the counts first.
func sampleTypes(run *experiment.Run) []sampleType {
	var counts, others []sampleType
	for _, m := range experiment.Metrics() {
		info := m.Info()
		switch own := (sampleType{&profile.ValueType{Type: info.Name, Unit: string(info.Unit)}, m, 1, info.Export == experiment.WhereMeasured}); {
		case info.Export == 0, info.Export == experiment.TracedRuns && run.Mode != experiment.Traced:
		case m.IsSampled():
			counts = append(counts, own, sampleType{periodType(m), m, int64(run.TimeOf(m)), own.optional})
		case info.Unit == experiment.Count:
			counts = append(counts, own)
		default:
			others = append(others, own)
		}
	}
	if o := run.Overflow; o != nil {
		unit := experiment.Count
		if strings.HasSuffix(o.Event, "-clock") {
			unit = experiment.Nanoseconds
		}
		others = append(others, sampleType{&profile.ValueType{Type: o.Event, Unit: string(unit)}, experiment.SampledEvents, 1, false})
	}
	return slices.Concat(counts, others, waitTypes())
}

func periodType(m experiment.Metric) *profile.ValueType {
	return &profile.ValueType{Type: m.Info().Period, Unit: string(experiment.Nanoseconds)}
}

// Write writes an experiment as a compressed profile that needs no binary.
func Write(w io.Writer, e *experiment.Experiment, options WriteOptions) (err error) {
	split := *e // an experiment that was just converted does not yet show waits apart, as reports do
	split.Functions, split.Contexts, split.Blocks = slices.Clip(e.Functions), slices.Clip(e.Contexts), slices.Clone(e.Blocks)
	split.SplitWaits()
	e = &split
	if !options.Labels && len(e.Blocks) > 1 {
		if e, err = e.Totals(); err != nil {
			return err
		}
	}
	b := newBuilder(e, options)
	amounts, err := b.amounts(options)
	if err != nil {
		return err
	}
	b.dropUnusedTypes(amounts)
	packed := gzip.NewWriter(w)
	buffered := bufio.NewWriter(packed) // it keeps the first error for Flush
	values := make([]int64, len(b.types))
	for i, a := range amounts {
		for column, t := range b.types {
			if t.metric == a.metric {
				values[column] += a.amount * t.factor
			}
		}
		if i+1 < len(amounts) && amounts[i+1].sampleKey == a.sampleKey {
			continue
		}
		if options.Labels || a.cause != 0 {
			b.addSample(a.sampleKey, slices.Clone(values), options)
		} else {
			_, _ = buffered.Write(b.encodeSample(a.stack, values))
		}
		clear(values)
	}
	return cmp.Or(b.profile.WriteUncompressed(buffered), buffered.Flush(), packed.Close())
}

// encodeSample returns a field of the Profile message, valid until the next call. Each sample spells out its whole stack,
// so those that need no strings are not kept for the library to write.
func (b *builder) encodeSample(stack stackID, values []int64) []byte {
	const sampleField, locationsField, valuesField = 2, 1, 2
	field := func(to []byte, number byte, content []byte) []byte {
		const hasLength = 2
		return append(binary.AppendUvarint(append(to, number<<3|hasLength), uint64(len(content))), content...)
	}
	numbers := b.numbers[:0]
	for id := stack; id != none; id = b.stacks[id].callers {
		numbers = binary.AppendUvarint(numbers, b.location(b.stacks[id].frame).ID)
	}
	sample := field(b.sample[:0], locationsField, numbers)
	numbers = numbers[:0]
	for _, value := range values {
		numbers = binary.AppendUvarint(numbers, uint64(value))
	}
	b.sample = field(sample, valuesField, numbers)
	b.numbers = field(numbers[:0], sampleField, b.sample)
	return b.numbers
}

// builder turns paths of contexts into stacks of locations. A location is one machine frame: a chain of lines,
// each inlined into the one before. Loops and parallel regions are no frames, so paths that differ only in those merge.
type builder struct {
	e        *experiment.Experiment
	types    []sampleType
	profile  *profile.Profile
	stackOf  []stackID // by context
	stacks   []stack
	lines    []line
	stackIDs experiment.Lookup[stack]
	lineIDs  map[line]lineID

	mappings  []*profile.Mapping // by module
	functions map[functionInFile]*profile.Function
	locations map[lineID]*profile.Location

	numbers, sample []byte // memory for encodeSample
}

type (
	stackID = int32
	lineID  = int32
)

type stack struct {
	callers stackID
	frame   lineID
}

func (s stack) Hash() uint64 { return uint64(s.callers)<<32 ^ uint64(s.frame) }

type line struct {
	outer    lineID // where it was inlined
	function named
	source   int32 // index into Experiment.Lines
}

// named is a function, or a label that stands in for one, as a context with no parent.
type named = experiment.Context

type functionInFile struct {
	named
	file string
}

const none = experiment.None

func newBuilder(e *experiment.Experiment, options WriteOptions) *builder {
	types := sampleTypes(&e.Run)
	b := &builder{
		e: e, types: types, profile: header(e), stackOf: make([]stackID, len(e.Contexts)),
		lineIDs:   map[line]lineID{},
		functions: map[functionInFile]*profile.Function{}, locations: map[lineID]*profile.Location{},
	}
	b.mappings = slices.Clone(b.profile.Mapping)
	if main := slices.IndexFunc(e.Modules, func(m experiment.Module) bool { return m.Executable }); main > 0 {
		b.profile.Mapping[0], b.profile.Mapping[main] = b.mappings[main], b.mappings[0] // pprof takes the first for the program
	}
	isHidden := make([]bool, len(e.Contexts))
	if !options.Interpreter {
		isHidden = e.InterpreterSteps()
	}
	for id, context := range e.Contexts {
		if b.stackOf[id] = none; isHidden[id] {
			b.stackOf[id] = b.stackOf[context.Parent]
		} else if context.Parent != none {
			b.stackOf[id] = b.step(b.stackOf[context.Parent], context)
		}
	}
	b.stackIDs = experiment.Lookup[stack]{} // no more are made
	return b
}

func (b *builder) stack(s stack) stackID { return b.stackIDs.Intern(&b.stacks, s) }

func (b *builder) line(l line) lineID { return experiment.Intern(b.lineIDs, &b.lines, l, l) }

func (b *builder) step(from stackID, context experiment.Context) stackID {
	switch {
	case context.Kind.Info().Frame && context.Kind.Info().Table != experiment.NoTable:
		return b.stack(stack{from, b.line(line{none, named{Kind: context.Kind, Ref: context.Ref}, none})})
	case from == none:
		return none
	}
	top := b.stacks[from]
	switch context.Kind {
	case experiment.KindInline:
		top.frame = b.line(line{top.frame, named{Kind: experiment.KindFunction, Ref: context.Ref}, none})
	case experiment.KindLine:
		moved := b.lines[top.frame]
		moved.source = context.Ref
		top.frame = b.line(moved)
	}
	return b.stack(top)
}

func header(e *experiment.Experiment) *profile.Profile {
	main := e.Run.MainMetric().Info()
	p := &profile.Profile{DefaultSampleType: cmp.Or(main.Period, main.Name),
		PeriodType: periodType(experiment.Samples), Period: int64(e.Run.TimeOf(experiment.Samples))}
	if !e.Run.Start.IsZero() {
		p.TimeNanos = e.Run.Start.UnixNano()
	}
	for _, process := range e.Processes {
		p.DurationNanos = max(p.DurationNanos, int64(process.Elapsed))
	}
	for _, note := range e.Notes {
		p.Comments = append(p.Comments, note.Text)
	}
	for i, module := range e.Modules {
		p.Mapping = append(p.Mapping, &profile.Mapping{
			ID: uint64(i + 1), File: module.Path, BuildID: module.BuildID,
			HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true, // or pprof opens the file
		})
	}
	return p
}

type sampleKey struct {
	rank, thread, stack int32
	cause               experiment.Metric // one of experiment.Causes, or 0
}

// amount is a part of one value of a sample.
type amount struct {
	sampleKey
	metric experiment.Metric
	amount int64
}

func compareKeys(a, b amount) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.thread, b.thread), cmp.Compare(a.stack, b.stack),
		cmp.Compare(a.cause, b.cause))
}

// amounts returns those of each sample together.
func (b *builder) amounts(options WriteOptions) (amounts []amount, _ error) {
	e := b.e
	firstThread := make([]int32, len(e.Processes)) // the processes of a PE number their threads in one sequence
	for i := 1; i < len(e.Processes); i++ {
		if previous := e.Processes[i-1]; previous.PE == e.Processes[i].PE {
			firstThread[i] = firstThread[i-1] + int32(len(previous.Threads))
		}
	}
	visit := func(process int, values []experiment.Value) error {
		amounts = slices.Grow(amounts, len(values))
		for _, v := range values {
			if v.Amount == 0 || v.Metric == experiment.Calls && !e.Contexts[v.Context].Kind.IsCalled() {
				continue
			}
			key := sampleKey{stack: b.stackOf[v.Context]}
			if v.Metric.IsCause() {
				key.cause, v.Metric = v.Metric, anyCause
			}
			if options.Labels {
				key.rank, key.thread = int32(e.Processes[process].PE), firstThread[process]+v.Thread
			}
			if slices.ContainsFunc(b.types, func(t sampleType) bool { return t.metric == v.Metric }) {
				amounts = append(amounts, amount{key, v.Metric, v.Amount})
			}
		}
		return nil
	}
	for _, block := range e.Blocks {
		if err := block.Values(visit); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(amounts, compareKeys)
	return amounts, nil
}

func (b *builder) dropUnusedTypes(amounts []amount) {
	var isUsed [experiment.MaxMetrics]bool
	for _, a := range amounts {
		isUsed[a.metric] = true
	}
	b.types = slices.DeleteFunc(b.types, func(t sampleType) bool { return t.optional && !isUsed[t.metric] })
	for _, t := range b.types {
		b.profile.SampleType = append(b.profile.SampleType, t.ValueType)
	}
}

func (b *builder) addSample(key sampleKey, values []int64, options WriteOptions) {
	sample := &profile.Sample{Value: values}
	for id := key.stack; id != none; id = b.stacks[id].callers {
		sample.Location = append(sample.Location, b.location(b.stacks[id].frame))
	}
	if options.Labels {
		sample.NumLabel = map[string][]int64{rankLabel: {int64(key.rank)}, threadLabel: {int64(key.thread)}}
		sample.NumUnit = labelUnits
	}
	if key.cause != 0 {
		sample.Label = map[string][]string{causeLabel: {key.cause.Cause()}}
	}
	b.profile.Sample = append(b.profile.Sample, sample)
}

// labelUnits keeps rank 0 and thread 0: the format drops a label that has neither a value nor a unit.
var labelUnits = map[string][]string{rankLabel: {rankLabel}, threadLabel: {threadLabel}}

func (b *builder) location(innermost lineID) *profile.Location {
	if known := b.locations[innermost]; known != nil {
		return known
	}
	location := &profile.Location{ID: uint64(len(b.profile.Location) + 1)}
	var l line
	for id := innermost; id != none; id = l.outer {
		l = b.lines[id]
		var source experiment.Line
		if l.source != none {
			source = b.e.Lines[l.source]
		}
		function := b.function(l.function, source.File)
		location.Line = append(location.Line, profile.Line{Function: function, Line: int64(source.Number)})
	}
	if l.function.Kind.IsFunction() {
		location.Mapping = b.mappings[b.e.Functions[l.function.Ref].Module]
	}
	b.locations[innermost] = location
	b.profile.Location = append(b.profile.Location, location)
	return location
}

// cutPrefix starts the name of the frame that stands for unknown callers.
const cutPrefix = "[stack cut] "

func (b *builder) function(n named, file string) *profile.Function {
	if known := b.functions[functionInFile{n, file}]; known != nil {
		return known
	}
	function := &profile.Function{ID: uint64(len(b.profile.Function) + 1), Name: b.e.Name(n), Filename: file}
	if n.Kind.Info().Unknown != "" {
		function.Name = cutPrefix + function.Name
	} else if n.Kind.IsFunction() {
		f := b.e.Functions[n.Ref]
		if f.Symbol != f.Name { // else pprof would take the name for a link name, and shorten it
			function.SystemName = f.Symbol
		}
		if f.Line != none && (file == "" || file == b.e.Lines[f.Line].File) {
			function.Filename, function.StartLine = b.e.Lines[f.Line].File, int64(b.e.Lines[f.Line].Number)
		}
	}
	b.functions[functionInFile{n, file}] = function
	b.profile.Function = append(b.profile.Function, function)
	return function
}
