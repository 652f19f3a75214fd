package convert

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"path/filepath"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/probe"
)

// instruction is all that is known of one address. It is worked out once for the whole run.
type instruction struct {
	function *function // nil in code of Pat's own, but for a probe that belongs to one function
	address  object.Addr
	part     object.PartKind // of a cold part, that of the part that it was split from
	body     *body           // the OpenMP body that it lies in
	loops    []*object.Loop  // outermost first
	line     object.Place
	inlines  []object.Inline
	inProbe  bool

	followsSystemCall bool
}

// function is a row of the profile. Its Module and Line are set when it enters a batch's tables.
type function struct {
	experiment.Function
	binary   *binary
	declared object.Place
	loops    *object.Loops    // nil outside user code
	folded   *object.Function // set where the row is of several functions with the same code
	isTwin   bool             // it is one of those, by itself
	isOpenMP bool             // part of the OpenMP runtime
	mpiName  string           // in an MPI library, its name in the standard
}

type body struct {
	address object.Addr
	line    object.Place
}

// once returns the value kept under a key, which only one caller computes.
func once[Value any](values *sync.Map, key any, compute func() Value) Value {
	get, found := values.Load(key)
	if !found {
		get, _ = values.LoadOrStore(key, sync.OnceValue(compute))
	}
	return get.(func() Value)()
}

// instructionAt takes a link-time address of the file that ran.
func (b *binary) instructionAt(address uint64) *instruction {
	return once(&b.instructions, address, func() *instruction {
		b.open()
		original, inProbe := b.spans.Sampled(address)
		p := &instruction{address: object.Addr(original), inProbe: inProbe}
		switch {
		case b.isOwn || inProbe && original == 0:
		case b.library != nil:
			*p = *b.library.instructionAt(original)
			p.inProbe = inProbe
		case b.namesOnly:
			b.name(p)
		default:
			b.describe(p)
		}
		p.followsSystemCall = p.function != nil && p.function.binary.file != nil && p.function.binary.file.FollowsSystemCall(p.address)
		return p
	})
}

func (b *binary) describe(p *instruction) {
	var found *object.Function
	var part *object.Part
	if b.file != nil {
		found, part = b.file.FunctionAt(p.address)
	}
	if found == nil {
		p.function = b.namedFunction(fmt.Sprintf("%s+%v", filepath.Base(b.module.Path), p.address), "", p.address)
		return
	}
	p.function = b.functionOf(found)
	if part.Kind == object.Cold {
		if _, hot := b.file.FunctionAt(part.Hot); hot != nil {
			part = hot
		}
	}
	p.part = part.Kind
	if p.function.loops != nil {
		p.loops = p.function.loops.At(p.address)
	}
	if b.module.DebugInfo {
		p.line, p.inlines = b.file.Source(p.address)
	}
	if part.Kind == object.Parallel {
		p.body = &body{address: part.Start}
		if b.module.DebugInfo {
			p.body.line = b.file.Opening(part.Start)
		}
	}
}

// name is the quick form of describe. All the code of a file that has no symbol is one function.
func (b *binary) name(p *instruction) {
	var found object.Glimpse
	if b.file != nil {
		found = b.file.Glance(p.address)
	}
	p.function = once(&b.functions, [1]string{found.Symbol}, func() *function {
		if file := filepath.Base(b.module.Path); found.Symbol == "" {
			return b.newFunction(experiment.Function{Name: "(code with no names in " + file + ")", Symbol: file + "+0x"})
		}
		return b.newFunction(experiment.Function{Name: object.DisplayName(found.Symbol), Symbol: found.Symbol})
	})
	if p.part = found.Kind; found.Kind == object.Parallel {
		p.body = &body{address: found.Start}
	}
}

func (b *binary) newFunction(row experiment.Function) *function {
	f := &function{Function: row, binary: b, isOpenMP: b.group == experiment.GroupOpenMP}
	for _, prefix := range []string{"GOMP_", "gomp_", "__kmp"} { // linked statically
		f.isOpenMP = f.isOpenMP || strings.HasPrefix(row.Symbol, prefix)
	}
	if b.group == experiment.GroupMPI {
		f.mpiName = experiment.MPIName(row.Name)
	}
	return f
}

// namedFunction stands for code of which only a name is known.
func (b *binary) namedFunction(name, group string, address object.Addr) *function {
	return once(&b.functions, [2]string{name, group}, func() *function {
		b.open()
		return b.newFunction(experiment.Function{Name: name, Symbol: name, Group: group, Address: uint64(address)})
	})
}

func (b *binary) functionOf(found *object.Function) *function {
	return once(&b.functions, found, func() *function {
		f := b.newFunction(experiment.Function{
			Name: found.Name(), Symbol: found.Symbol, Address: uint64(found.Address), Size: found.Size(),
		})
		if b.module.DebugInfo {
			f.declared, f.Producer = b.file.Declaration(found)
		}
		if b.group == experiment.GroupUser || b.plan != 0 {
			f.Symbol = b.file.ExactName(found)
			if name := b.file.FullName(found); name != f.Name && b.group == experiment.GroupUser && f.Symbol != "main" {
				f.Name, f.folded = name, found
			}
			f.loops = b.file.Loops(found)
			shape := f.loops.Shape()
			f.Shape = experiment.Shape{
				Instructions: shape.Instructions, ShortestPath: shape.ShortestPath, Loops: shape.Loops, Calls: shape.Calls,
			}
			obstacles := once(&b.functions, "obstacles", func() *object.Obstacles { return b.file.Obstacles(!b.isExecutable) })
			if problem := obstacles.Of(f.loops); problem != nil {
				f.Shape.Untraceable = problem.Error()
			}
		}
		return f
	})
}

// routineBefore returns the routine of a system library that user code called, if that left the stack by jumping to an
// inner function with no telling name. Nearly all of gfortran's I/O is done so.
func (b *binary) routineBefore(inner *function, call *instruction) *function {
	b = cmp.Or(b.library, b)
	user := call.function.binary
	if user.group != experiment.GroupUser || user.file == nil || b.file == nil || b.namesOnly ||
		b.group == experiment.GroupUser || b.group == experiment.GroupMPI || inner.isOpenMP ||
		!strings.Contains(inner.Symbol, "+0x") && !strings.HasPrefix(filepath.Base(b.path), "libgfortran") {
		return nil
	}
	type importKey string
	name := once(&user.instructions, call, func() string { return user.file.Image.ImportCalledAt(call.address) })
	if name == "" {
		return nil
	}
	routine := once(&b.functions, importKey(name), func() *function {
		if found := b.file.Find(name); len(found) > 0 {
			return b.functionOf(found[0])
		}
		return nil
	})
	if routine == inner {
		return nil
	}
	return routine
}

// mainFunction is what the first thread's untraced time belongs to, even where no symbol says which it is.
func (b *binary) mainFunction() *function {
	return once(&b.functions, "main", func() *function {
		if b.open(); b.file != nil {
			for _, found := range b.file.Find("main") {
				if found.Symbol == "main" {
					return b.functionOf(found)
				}
			}
		}
		return b.namedFunction("main", "", 0)
	})
}

// site is a traced function or loop.
type site struct {
	*instruction
	loop   *object.Loop // nil for a function
	stride uint64
	// doubtful says that some hits may show a trip too many.
	doubtful  bool
	isLookups bool // it counts jumps, for the sake of their cost alone
	// The cost of counting an entry and a trip, as multiples of a throttled call's.
	entryWeight, tripWeight float64
}

func (b *binary) siteAt(index uint64, isLoop bool) *site {
	type siteKey uint64
	return once(&b.instructions, siteKey(index), func() *site {
		b.open()
		code := cmp.Or(b.library, b)
		if index >= uint64(len(b.sites)) || code.instructionAt(b.sites[index].Address).function == nil {
			name := fmt.Sprintf("%s+function.%d", filepath.Base(b.module.Path), index)
			if isLoop {
				name = fmt.Sprintf("%s+loop.%d", filepath.Base(b.module.Path), index)
			}
			return &site{instruction: &instruction{function: b.namedFunction(name, "", 0)}}
		}
		entry, trip := b.sites[index].Weights()
		s := &site{instruction: code.instructionAt(b.sites[index].Address), stride: b.sites[index].Stride,
			doubtful: b.sites[index].Doubtful, isLookups: b.sites[index].Lookups,
			entryWeight: float64(entry) / probe.WeightUnit, tripWeight: float64(trip) / probe.WeightUnit}
		if b.sites[index].Loop {
			s.loop = &object.Loop{Name: fmt.Sprintf("%s.LOOP.0.at.%v", s.function.Name, s.address), Address: s.address}
			for _, loop := range s.loops {
				if loop.Address == s.address {
					s.loop = loop
				}
			}
		}
		return s
	})
}
