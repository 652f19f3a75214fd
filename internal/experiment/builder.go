package experiment

import (
	"cmp"
	"slices"
)

// Builder fills an experiment's tables. Each method returns the index of an entry, which it adds
// unless it is there already. The rest of the experiment is the caller's to set.
type Builder struct {
	*Experiment
	modules   map[[2]string]int
	functions map[functionKey]int
	lines     map[Line]int
	loops     map[codeKey]int
	parallels map[codeKey]int
	labels    map[string]int
	contexts  Lookup[Context]
	depths    []uint16 // of each context
	rates     map[ContextID]int
	notes     map[[2]string]int
}

type functionKey struct {
	name, symbol, group string
	module              int
	address             uint64
}

type codeKey struct {
	function int
	address  uint64
}

// NewBuilder starts an experiment that holds only the root context.
func NewBuilder() *Builder {
	return &Builder{
		Experiment: &Experiment{Contexts: []Context{{Parent: None, Kind: KindRoot}}},
		modules:    map[[2]string]int{},
		functions:  map[functionKey]int{},
		lines:      map[Line]int{},
		loops:      map[codeKey]int{},
		parallels:  map[codeKey]int{},
		labels:     map[string]int{},
		depths:     []uint16{0},
		rates:      map[ContextID]int{},
		notes:      map[[2]string]int{},
	}
}

// Intern returns the index that a key has in a table, to which it adds the entry if the key is new.
func Intern[Key comparable, Entry any, Index int | int32](indexes map[Key]Index, table *[]Entry, key Key, entry Entry) Index {
	index, found := indexes[key]
	if !found {
		index = Index(len(*table))
		indexes[key] = index
		*table = append(*table, entry)
	}
	return index
}

// Module knows a module by its path and build id.
func (b *Builder) Module(m Module) int {
	index := Intern(b.modules, &b.Modules, [2]string{m.Path, m.BuildID}, m)
	kept := &b.Modules[index]
	kept.Executable = kept.Executable || m.Executable
	kept.DebugInfo = kept.DebugInfo || m.DebugInfo
	kept.Python = cmp.Or(kept.Python, m.Python)
	kept.Serves = cmp.Or(kept.Serves, m.Serves)
	kept.Static = max(kept.Static, m.Static)
	return index
}

// Function knows a function by its module, address, names and group. What the first
// description left out, a later one fills in.
func (b *Builder) Function(f Function) int {
	index := Intern(b.functions, &b.Functions, functionKey{f.Name, f.Symbol, f.Group, f.Module, f.Address}, f)
	kept := &b.Functions[index]
	kept.Size = cmp.Or(kept.Size, f.Size)
	kept.Producer = cmp.Or(kept.Producer, f.Producer)
	kept.Shape = cmp.Or(kept.Shape, f.Shape)
	kept.Traced = kept.Traced || f.Traced
	if kept.Line == None {
		kept.Line = f.Line
	}
	return index
}

// Line returns None for a line with no file.
func (b *Builder) Line(l Line) int {
	if l.File == "" {
		return None
	}
	return Intern(b.lines, &b.Lines, l, l)
}

// Loop knows a loop by its function and address. Its work and its samples add to what is there.
func (b *Builder) Loop(l Loop) int {
	work, assembly := l.Work, l.Assembly
	l.Work, l.Assembly = nil, nil
	index := Intern(b.loops, &b.Loops, codeKey{l.Function, l.Address}, l)
	b.Loops[index].Work = b.Loops[index].Work.Plus(work)
	b.Loops[index].Assembly = b.Loops[index].Assembly.Plus(assembly)
	return index
}

// Parallel knows a region by its function and address.
func (b *Builder) Parallel(p Parallel) int {
	return Intern(b.parallels, &b.Parallels, codeKey{p.Function, p.Address}, p)
}

// Label returns the index of a label.
func (b *Builder) Label(label string) int {
	return Intern(b.labels, &b.Labels, label, label)
}

// Context returns the step below parent. A ref of None, such as a missing line, adds no step.
// A path that nears MaxDepth begins anew below a cut, so that its innermost frames are right.
func (b *Builder) Context(parent ContextID, kind Kind, ref int) ContextID {
	if ref == None {
		return parent
	}
	step := Context{parent, kind, int32(ref)}
	if id := b.contexts.Find(b.Contexts, step); id != None {
		return id
	}
	const roomForAFrame = 256
	switch depth := b.depths[parent]; {
	case kind.IsFunction() && depth >= MaxDepth-roomForAFrame:
		return b.Context(b.Context(Root, KindCut, b.Label(CutTooDeep)), kind, ref)
	case depth == MaxDepth:
		return parent
	}
	b.depths = append(b.depths, b.depths[parent]+1)
	return b.contexts.Intern(&b.Contexts, step)
}

// Note says something of some PEs, or with none, of the whole run. It is kept once, however many PEs say it.
func (b *Builder) Note(kind NoteKind, text string, pes ...int) {
	note := &b.Notes[Intern(b.notes, &b.Notes, [2]string{string(kind), text}, Note{Kind: kind, Text: text})]
	for _, pe := range pes {
		if at, found := slices.BinarySearch(note.PEs, pe); !found {
			note.PEs = slices.Insert(note.PEs, at, pe)
		}
	}
}
