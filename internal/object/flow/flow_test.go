package flow

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"

	"path/filepath"

	"pat/internal/object/cpu"
	"pat/internal/object/x86"
	"pat/internal/testkit"
)

// program is a test program that is analysed stripped, and whose functions are found by their names beforehand.
type program struct {
	*testing.T
	named, stripped *Image
}

// For AArch64, GCC would make tables of few of these switches.
const (
	cross      = "aarch64-linux-gnu-"
	crossClang = "clang --target=aarch64-linux-gnu"
	tables     = " --param=case-values-threshold=5"
)

func build(t *testing.T, command, source string) program {
	words, output := strings.Fields(command), filepath.Join(t.TempDir(), "a")
	testkit.Run(t, "testdata", words[0], append(words[1:], source, "-o", output)...)
	strip := "strip"
	if strings.Contains(command, "aarch64") {
		strip = cross + strip
	}
	testkit.Run(t, "", strip, output, "-o", output+".stripped")
	return program{t, open(t, output), open(t, output+".stripped")}
}

func (p program) address(name string) Addr {
	for _, s := range p.named.Symbols() {
		if s.Name == name {
			return s.Address
		}
	}
	return 0
}

func (p program) graph(name string) *Graph {
	g, err := p.stripped.Function(p.address(name))
	if err != nil {
		p.Fatalf("%s: %v", name, err)
	}
	for i, block := range g.Blocks {
		if !block.Reachable && !g.isPadding(i) && g.last(i).Flow != cpu.Trap {
			p.Errorf("%s: nothing reaches %v", name, block.Start)
		}
	}
	return g
}

func (p program) expect(what string, got, want any) {
	if p.Helper(); got != want {
		p.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (p program) expectSwitch(name string, cases int) *Graph {
	g := p.graph(name)
	if len(g.Switches) == 0 || endings(g, Computed) > 0 {
		p.Errorf("%s: a jump is not recognised", name)
	}
	for _, s := range g.Switches {
		p.expect(name+"'s cases", len(s.Targets), cases)
	}
	return g
}

func endings(g *Graph, ending Ending) (count int) {
	for _, block := range g.Blocks {
		if block.Ending == ending {
			count++
		}
	}
	return count
}

func each(t *testing.T, source string, commands []string, check func(p program, command string)) {
	for _, command := range commands {
		t.Run(command, func(t *testing.T) { check(build(t, command, source), command) })
	}
}

func TestC(t *testing.T) {
	each(t, "shapes.c", []string{"gcc -O0", "gcc -O1", "gcc -O2", "gcc -O3 -fno-plt -fcf-protection", "gcc -Os",
		"gcc -O0 -fno-pie -no-pie", "gcc -O2 -fno-pie -no-pie -fuse-ld=gold", "gcc -O2 -mcmodel=large",
		"clang -O0", "clang -O2 -fuse-ld=lld", "clang -O0 -fno-pie -no-pie", "clang -O3 -fno-pie -no-pie",
		cross + "gcc -O0" + tables, cross + "gcc -O1" + tables, cross + "gcc -O2 -fno-plt -mbranch-protection=standard" + tables,
		cross + "gcc -O3 -mcmodel=tiny" + tables, crossClang + " -O0", crossClang + " -O2 -fuse-ld=lld -mbranch-protection=standard",
	}, func(p program, command string) {
		g := p.expectSwitch("interpret", 10)
		p.expect("loops of interpret", len(g.Loops), 1)
		if command != "gcc -Os" && !strings.HasPrefix(command, cross+"gcc -O2") &&
			!strings.HasPrefix(command, cross+"gcc -O3") { // which make the last case the default
			p.expectSwitch("masked", 8)
		}
		p.expectSwitch("unchecked", 9)
		p.expect("tail calls in threaded", endings(p.graph("threaded"), TailCall), 0)
		p.expect("computed jumps in forward", endings(p.graph("forward"), Computed), 0)

		if strings.Contains(command, "large") {
			return // its calls go through registers
		}
		g = p.graph("nest")
		if len(g.Loops) != 2 || g.Loops[1].Parent != 0 || g.Loops[0].Innermost || endings(g, Stops) != 1 {
			p.Fatalf("nest has loops %+v", g.Loops)
		}
		unoptimised := strings.Contains(command, "-O0")
		_, counted := g.Induction(1)
		p.expect("an induction register", counted, !unoptimised)
		if unoptimised || strings.Contains(command, "-O2") {
			p.expect("a test ahead of the body", g.Loops[1].Test != None, unoptimised)
		}
		if cold := p.address("split.cold"); cold != 0 {
			g = p.graph("split")
			p.expect("the cold part's owner", p.stripped.owner(cold), g.Entry)
			p.expect("the cold part's loop", g.LoopAt(cold), 0)
		}
	})
}

func TestFacts(t *testing.T) {
	for command, want := range map[string]Facts{
		"gcc -O1":                            {HasDivisions: true, HasFloatingPoint: true},
		"gcc -O3 -mavx2":                     {HasDivisions: true, VectorBits: 256},
		"gcc -O3 -funroll-loops":             {HasDivisions: true, VectorBits: 128, Unrolled: true},
		"clang -O2 -mavx512f":                {HasDivisions: true, VectorBits: 512, Unrolled: true},
		cross + "gcc -O1":                    {HasDivisions: true, HasFloatingPoint: true},
		cross + "gcc -O3":                    {HasDivisions: true, VectorBits: 128},
		crossClang + " -O2":                  {HasDivisions: true, VectorBits: 128, Unrolled: true},
		cross + "gcc -O3 -march=armv8-a+sve": {HasDivisions: true, VectorBits: 128, IsScalable: true},
		"gcc -O1 -funroll-loops -fno-ivopts": {HasDivisions: true, HasFloatingPoint: true, Unrolled: true},
	} {
		g := build(t, command, "shapes.c").graph("scale")
		var got []Facts
		for loop := range g.Loops {
			got = append(got, g.Facts(loop))
			got[loop].Instructions = 0
		}
		if !slices.Contains(got, want) {
			t.Errorf("%s: got %+v, want %+v among them", command, got, want)
		}
	}
}

func TestExceptions(t *testing.T) {
	each(t, "catch.cc", []string{"g++ -O0", "g++ -O2", "clang++ -O2", cross + "g++ -O2"}, func(p program, _ string) {
		g := p.graph("retry")
		if !slices.ContainsFunc(g.LandingPads, func(pad Addr) bool { return g.LoopAt(pad) == 0 }) {
			p.Errorf("none of the landing pads %v is in the loop", g.LandingPads)
		}
		p.graph("risky")
	})
}

func TestFortran(t *testing.T) {
	each(t, "select.f90", []string{"gfortran -O0", "gfortran -O2", "gfortran -O3 -fno-pie -no-pie",
		cross + "gfortran -O2" + tables,
	}, func(p program, command string) {
		cases := 7
		if strings.HasPrefix(command, cross) { // its table starts at 1
			cases = 6
		}
		g := p.expectSwitch("choose_", cases)
		p.expect("loops", len(g.Loops), 1)
		p.expect("calls that stop", endings(g, Stops), 1)
	})
}

func TestAssembly(t *testing.T) {
	p := build(t, "gcc", "written.s")
	induction, _ := p.graph("copied").Induction(0)
	if want := []Reading{{x86.RAX, 0}, {x86.RAX, 2}}; induction.Step != 2 || !slices.Equal(induction.Exits, want) {
		t.Errorf("copied: %+v", induction)
	}
	for _, name := range []string{"uneven", "wrapping"} {
		if induction, found := p.graph(name).Induction(0); found {
			t.Errorf("%s: %+v", name, induction)
		}
	}
	p.expect("a test ahead of copies", p.graph("rotated").Loops[0].Test, None)
	g := p.graph("carrying")
	p.expect("shape", g.Shape(), Shape{Instructions: 7, ShortestPath: 7, Loops: 1})

	g = p.graph("two_doors")
	p.expect("loops around an irreducible cycle", len(g.Loops), 1)
	p.expect("its blocks", len(g.Loops[0].Blocks), 4)
	p.expect("its entry", g.Loops[0].Entries[0].From, None)

	p.expect("parts of host", len(p.graph("host").Parts), 1)
	p.expect("entries of guest", len(p.graph("guest").Entries), 2)
	if g, err := p.stripped.Group(p.address("host")); err != nil || len(g.Parts) != 2 {
		t.Errorf("the group of host leaves out guest: %v", err)
	}
	if _, err := p.stripped.Function(p.address("constants")); err == nil || !strings.Contains(err.Error(), "data") {
		t.Errorf("constants: %v", err)
	}
}

func TestAArch64(t *testing.T) {
	p := build(t, cross+"gcc -Wl,--fix-cortex-a53-843419=adrp", "written_aarch64.s")
	for name, want := range map[string]Induction{
		"advancing":    {Register: 0, Width: 8, Step: 16},
		"far_apart":    {Register: 0, Width: 8, Step: 8200},
		"scalable":     {Register: 3, Width: 8, Step: 2, Scalable: true},
		"by_length":    {Register: 3, Width: 8, Step: -8, Scalable: true},
		"down_to_zero": {Register: 1, Width: 4, Step: -1},
		"mixed":        {},
	} {
		got, _ := p.graph(name).Induction(0)
		if got.Exits, got.Ends = nil, nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	for _, image := range []*Image{p.named, p.stripped} {
		g := testkit.Must(image.Function(p.address("pooled")))
		p.expect("shape beside a pool", g.Shape(), Shape{Instructions: 4, ShortestPath: 4})
		g = testkit.Must(image.Function(p.address("patched")))
		if len(g.Parts) != 2 || !g.Parts[1].Cold || g.LoopAt(g.Parts[1].Start) != 0 || image.owner(g.Parts[1].Start) != g.Entry {
			t.Errorf("the loop of patched leaves out its detour: %+v", g.Parts)
		}
	}
	p.expect("data with a mapping symbol", testkit.Must(p.named.Function(p.address("marked"))).Insts[2].IsData(), true)
	if _, err := p.stripped.Function(p.address("marked")); err == nil || !strings.Contains(err.Error(), "data") {
		t.Errorf("marked, with no symbols: %v", err)
	}
	g := p.graph("distant")
	p.expect("a callee behind a veneer", g.Callee(&g.Insts[0]), "abort")
	p.expect("the entries of a table of halves", len(p.graph("halves").Switches[0].Targets), 3)
}

func TestLimits(t *testing.T) {
	p := build(t, "gcc", "written.s")
	if _, err := p.stripped.Function(p.address("abyss")); err == nil || !strings.Contains(err.Error(), "1000 deep") {
		t.Errorf("abyss: %v", err)
	}
	// Stretch every record to the end of the code.
	table, _ := p.stripped.FDEs()
	data := slices.Clone(p.stripped.Data)
	damaged, _ := NewImage(p.stripped.File, data)
	for _, fde := range table {
		const sizeAt = 12
		binary.LittleEndian.PutUint32(damaged.From(fde.Address+sizeAt), uint32(len(damaged.From(fde.Start))))
	}
	if _, err := damaged.FDEs(); err == nil || !strings.Contains(err.Error(), "overlap") {
		t.Errorf("overlapping records: %v", err)
	}
}
