package object

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pat/internal/elffile"
	"pat/internal/testkit"
)

const threeFiles = " one.c two.c three.c"

// compileNames runs a compiler on files of testdata/names, and returns the path of its output.
func compileNames(t testing.TB, command string) string {
	t.Helper()
	words := strings.Fields(command)
	dir := t.TempDir()
	if words[0] == "gfortran" {
		words = append(words, "-J", dir)
	}
	for _, linker := range []string{"gold", "lld", "mold"} {
		if slices.Contains(words, "-fuse-ld="+linker) {
			testkit.Need(t, "ld."+linker)
		}
	}
	path := filepath.Join(dir, "app")
	testkit.Run(t, "testdata/names", words[0], append(words[1:], "-o", path)...)
	return path
}

func mustOpen(t *testing.T, path string) *File {
	t.Helper()
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func findOne(t *testing.T, f *File, word string) *Function {
	t.Helper()
	found := f.Find(word)
	if len(found) != 1 {
		t.Fatalf("%q finds %d functions, want 1", word, len(found))
	}
	return found[0]
}

func countParts(fn *Function, kind PartKind) (n int) {
	for _, part := range fn.Parts {
		if part.Kind == kind {
			n++
		}
	}
	return n
}

// symbolsByNM returns the ranges of the sized code symbols.
func symbolsByNM(t *testing.T, path string) (parts []Part) {
	for line := range strings.Lines(testkit.Run(t, ".", "nm", "-S", "--defined-only", path)) {
		if fields := strings.Fields(line); len(fields) == 4 && strings.Contains("tTW", fields[2]) {
			start, _ := strconv.ParseUint(fields[0], 16, 64)
			size, _ := strconv.ParseUint(fields[1], 16, 64)
			parts = append(parts, Part{Symbol: fields[3], Start: Addr(start), End: Addr(start + size)})
		}
	}
	return parts
}

func TestFunctionsUnderEachLinker(t *testing.T) {
	for _, flags := range []string{"-fuse-ld=bfd", "-fuse-ld=gold -no-pie", "-fuse-ld=lld", "-fuse-ld=mold", "-Wl,-z,ibtplt"} {
		t.Run(flags, func(t *testing.T) {
			path := compileNames(t, "gcc -O2 -Wl,--build-id "+flags+threeFiles)
			f := mustOpen(t, path)
			if notes := testkit.Run(t, ".", "readelf", "-n", path); !strings.Contains(notes, "Build ID: "+f.BuildID()+"\n") {
				t.Errorf("the build id is %q, but readelf says\n%s", f.BuildID(), notes)
			}
			for _, symbol := range symbolsByNM(t, path) {
				fn, part := f.FunctionAt(symbol.End - 1)
				if fn == nil || part.Start != symbol.Start || part.End != symbol.End ||
					!slices.Contains(f.Find(symbol.Symbol), fn) {
					t.Errorf("nm has %+v, but there lies %+v", symbol, part)
				}
			}
			for _, name := range []string{"a", "f", "i", "main", "MPI_Send"} {
				if got := findOne(t, f, name).Name(); got != name {
					t.Errorf("%s is shown as %s", name, got)
				}
			}
			for _, file := range []string{"one.c", "two.c"} {
				helper := findOne(t, f, "helper@"+file)
				if len(helper.Parts) != 2 || helper.Parts[1].Kind != Cold || helper.Parts[1].Hot != helper.Address {
					t.Errorf("the helper of %s has the parts %+v", file, helper.Parts)
				}
			}
			if found := f.Find("shared_name"); len(found) != 2 {
				t.Errorf("a public function and another file's clone make %d functions", len(found))
			}
			for _, fn := range f.Functions() {
				if findOne(t, f, f.ExactName(fn)) != fn {
					t.Errorf("%s finds another function", f.ExactName(fn))
				}
			}
			listing := testkit.Run(t, ".", "objdump", "-d", path)
			call := regexp.MustCompile(`call +([0-9a-f]+) <puts[@$]`).FindStringSubmatch(listing)
			address, _ := strconv.ParseUint(call[1], 16, 64)
			if stub, part := f.FunctionAt(Addr(address) + 2); stub == nil || stub.Name() != "puts@plt" || part.Kind != Stub {
				t.Errorf("the stub of puts is %+v", part)
			}
		})
	}
}

func TestLinkTimeOptimisationKeepsStaticsApart(t *testing.T) {
	f := mustOpen(t, compileNames(t, "gcc -O2 -flto -flto-partition=1to1"+threeFiles))
	helpers := f.Find("helper")
	if len(helpers) != 2 {
		t.Fatalf("there are %d helpers", len(helpers))
	}
	for _, fn := range helpers {
		if fn.Name() != "helper" || countParts(fn, Cold) != 1 || findOne(t, f, f.ExactName(fn)) != fn {
			t.Errorf("%s has the parts %+v", f.ExactName(fn), fn.Parts)
		}
	}
}

func TestOpenMPBodiesJoinTheirFunction(t *testing.T) {
	for _, compiler := range []string{"g++ -O2", "clang++ -O2 -g", "clang++ -O2 -no-pie -fno-pic", "clang++ -O0 -g"} {
		t.Run(compiler, func(t *testing.T) {
			f := mustOpen(t, compileNames(t, compiler+" -fopenmp teams.cc"))
			for _, word := range []string{"relax<int>", "grid::relax<double>(double)"} {
				fn := findOne(t, f, word)
				if fn.Name() != "grid::relax<>" || fn.Parts[0].Kind != Entry || countParts(fn, Parallel) != 2 {
					t.Errorf("%s is %s with the parts %+v", word, fn.Name(), fn.Parts)
				}
			}
			owner := "grid::vanished"
			if strings.Contains(compiler, "-no-pie") {
				owner = "main" // nothing says what was inlined there
			}
			if fn := findOne(t, f, owner); countParts(fn, Parallel) != 1 || (countParts(fn, Entry) == 1) != (owner == "main") {
				t.Errorf("%s has the parts %+v", owner, fn.Parts)
			}
			if orphans := f.Match(regexp.MustCompile("omp_")); orphans != nil {
				t.Errorf("%s has no owner", orphans[0].Symbol)
			}
			for word, want := range map[string]int{
				"relax": 2, "grid::relax<>": 2, "step": 1, "grid::step": 2, "grid::step( int )": 1, "_ZN4grid4stepEd": 1,
				"Step": 0, "rid::step": 0, "grid::step(char)": 0, "": 0,
			} {
				if got := len(f.Find(word)); got != want {
					t.Errorf("%q finds %d functions, want %d", word, got, want)
				}
			}
			if got := len(f.Match(regexp.MustCompile(`^grid::(step|relax)`))); got != 4 || !slices.Contains(f.Names(), "relax") {
				t.Errorf("the pattern matches %d functions among %q", got, f.Names())
			}
		})
	}
}

func TestFortranNames(t *testing.T) {
	f := mustOpen(t, compileNames(t, "gfortran -O1 -fno-inline -g -fopenmp solver.f90"))
	for word, want := range map[string]string{
		"STEP": "solver::step", "Solver::Step": "solver::step", "__solver_MOD_step": "solver::step",
		"OUTSIDE": "outside_", "outside": "outside_", "MAIN__": "MAIN", "MAIN": "MAIN", "weather": "MAIN", "main": "main",
	} {
		if got := findOne(t, f, word).Name(); got != want {
			t.Errorf("%s finds %s, want %s", word, got, want)
		}
	}
	if step := findOne(t, f, "step"); countParts(step, Parallel) != 1 {
		t.Errorf("step has the parts %+v", step.Parts)
	}
}

func TestStrippedLibrary(t *testing.T) {
	full := compileNames(t, "gcc -O1 -fno-toplevel-reorder -shared -fPIC library.c")
	named := mustOpen(t, full)
	hot := findOne(t, named, "hot").Parts[0]
	if before, _ := named.FunctionAt(hot.Start - 1); before.Name() != "tiny" {
		t.Fatalf("hot follows %s", before.Name())
	}
	testkit.Run(t, ".", "strip", "-o", full+".copy", full)
	f, err := OpenAs(full+".copy", "/elsewhere/libx.so.1")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	fn, _ := f.FunctionAt(hot.End - 1)
	if want := fmt.Sprintf("libx.so.1+%#x", uint64(hot.Start)); fn.Name() != want || findOne(t, f, want) != fn {
		t.Errorf("hot is called %s, want %s", fn.Name(), want)
	}
	if other := f.Find(fmt.Sprintf("liby.so+%#x", uint64(hot.Start))); other != nil {
		t.Error("an address of another file finds a function")
	}
	if fancy, _ := f.FunctionAt(findOne(t, named, "fancy").Address); fancy.Name() != "chosen" {
		t.Errorf("an implementation of chosen is called %s", fancy.Name())
	}
}

func TestAssemblyWithNoSizes(t *testing.T) {
	f := mustOpen(t, compileNames(t, "gcc -shared labels.s"))
	for name, size := range map[string]uint64{"first": 2, "second": 3, "outer": 4, "inner": 1} {
		if got := findOne(t, f, name).Size(); got != size {
			t.Errorf("%s has %d bytes, want %d", name, got, size)
		}
	}
	if after, _ := f.FunctionAt(findOne(t, f, "inner").Address + 1); after.Name() != "outer" || f.Find("label") != nil {
		t.Errorf("the code after inner is %s, and a label in it finds %v", after.Name(), f.Find("label"))
	}
}

func TestOpenRefusesWhatIsNotLinkedCode(t *testing.T) {
	if _, err := Open("testdata/names/one.c"); !errors.Is(err, elffile.ErrNotELF) {
		t.Errorf("a source file gives %v", err)
	}
	if _, err := Open("testdata"); !errors.Is(err, elffile.ErrNotELF) {
		t.Errorf("a folder gives %v", err)
	}
	unlinked := compileNames(t, "gcc -c three.c")
	if _, err := Open(unlinked); err == nil || !strings.Contains(err.Error(), "not a linked program") {
		t.Errorf("an object file gives %v", err)
	}
	data, _ := os.ReadFile(unlinked)
	if _, err := FromBytes("half", data[:len(data)/2]); err == nil || !strings.Contains(err.Error(), "half: its ELF headers") {
		t.Errorf("half a file gives %v", err)
	}
}

func TestStrippedProgramsOfAArch64(t *testing.T) {
	for _, flags := range []string{"", " -fno-pie -no-pie", " -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt"} {
		path := compileNames(t, cross+"gcc -O2"+flags+threeFiles)
		testkit.Run(t, "", cross+"strip", path, "-o", path+".stripped")
		f := mustOpen(t, path+".stripped")
		if got, want := findOne(t, f, "main").Address, findOne(t, mustOpen(t, path), "main").Address; got != want {
			t.Errorf("%s: main is at %v, not %v", flags, got, want)
		}
		stubs := regexp.MustCompile(`(?m)^(\w+) <(\w+@plt)>:`).FindAllStringSubmatch(testkit.Run(t, "", cross+"objdump", "-d", path), -1)
		for _, stub := range stubs {
			if fn, _ := f.FunctionAt(Addr(testkit.Must(strconv.ParseUint(stub[1], 16, 64)))); fn == nil || fn.Symbol != stub[2] {
				t.Errorf("%s: the stub %s is %+v", flags, stub[2], fn)
			}
		}
		if len(stubs) == 0 {
			t.Errorf("%s: objdump names no stub", flags)
		}
	}
}

func TestALinkersDetourBelongsToItsFunction(t *testing.T) {
	f := mustOpen(t, compileNames(t, cross+"gcc -Wl,--fix-cortex-a53-843419=adrp ../../flow/testdata/written_aarch64.s"))
	patched := findOne(t, f, "patched")
	detour := testkit.Must(f.Image.Function(patched.Address)).Parts[1].Start
	if fn, _ := f.FunctionAt(detour); fn != patched || len(f.Loops(patched).At(detour)) != 1 {
		t.Errorf("the detour at %v belongs to %+v", detour, fn)
	}
}
