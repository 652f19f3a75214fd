package object

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pat/internal/testkit"
)

// describeStack lists the inlined functions and lines at an address as addr2line does, innermost first.
func describeStack(f *File, address Addr) (stack []string) {
	at, inlines := f.Source(address)
	for _, inline := range slices.Backward(inlines) {
		stack = append(stack, inline.Symbol, fmt.Sprintf("%s:%d", inline.At.File, inline.At.Line))
	}
	return append(stack, fmt.Sprintf("%s:%d", at.File, at.Line))
}

var (
	discriminator = regexp.MustCompile(` \(discriminator \d+\)`)
	noLine        = regexp.MustCompile(`(?m)^.*:[0?]$`)
)

func TestSourceAgreesWithAddr2line(t *testing.T) {
	testkit.Slow(t, "it asks addr2line about many addresses")
	for _, command := range []string{
		"gcc -O2 -gdwarf-5 -gz -ffunction-sections -Wl,--gc-sections" + threeFiles,
		"gcc -O2 -gdwarf-4 -gz=zlib-gnu -fuse-ld=gold -no-pie" + threeFiles,
		"gcc -O2 -g -flto" + threeFiles,
		"clang -O2 -gdwarf-5 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections" + threeFiles,
		"clang -O2 -gdwarf-4 -fuse-ld=mold" + threeFiles,
		"g++ -O2 -g -fopenmp teams.cc",
		"gfortran -O2 -g -fopenmp solver.f90",
	} {
		t.Run(command, func(t *testing.T) {
			path := compileNames(t, command)
			f := mustOpen(t, path)
			var addresses []Addr
			arguments := []string{"-f", "-i", "-a", "-e", path}
			for _, symbol := range symbolsByNM(t, path) {
				end := min(symbol.End, symbol.Start+300)
				for address := symbol.Start; address < end && symbol.Symbol != "_start"; address++ {
					addresses, arguments = append(addresses, address), append(arguments, fmt.Sprintf("%#x", uint64(address)))
				}
			}
			output := testkit.Run(t, ".", "llvm-addr2line", arguments...)
			output = noLine.ReplaceAllString(discriminator.ReplaceAllString(output, ""), ":0")
			answers := regexp.MustCompile(`(?m)^0x[0-9a-f]+\n`).Split(strings.ReplaceAll(output, "/./", "/"), -1)[1:]
			got := make([][]string, len(addresses))
			var asking sync.WaitGroup
			for i, address := range addresses {
				asking.Go(func() { got[i] = describeStack(f, address) })
			}
			asking.Wait()
			inlined := 0
			for i, address := range addresses {
				want := strings.Fields(answers[i])
				want = slices.Delete(want, len(want)-2, len(want)-1) // symbols name the machine's function
				if !slices.Equal(got[i], want) {
					t.Fatalf("at %v: got %q, want %q", address, got[i], want)
				}
				inlined += len(want) / 2
			}
			if inlined == 0 || f.DebugProblem() != nil {
				t.Errorf("%d inlined frames, and the problem %v", inlined, f.DebugProblem())
			}
		})
	}
}

// checkHelper wants the whole story of one.c's helper, in which innermost is inlined into middle.
func checkHelper(t *testing.T, f *File) {
	t.Helper()
	helper := findOne(t, f, "helper@one.c")
	at, producer := f.Declaration(helper)
	if filepath.Base(at.File) != "one.c" || at.Line != 20 || !strings.Contains(producer, "-O2") {
		t.Errorf("helper is declared at %v and built by %q", at, producer)
	}
	for address := helper.Address; address < helper.Parts[0].End; address++ {
		if at, inlines := f.Source(address); len(inlines) == 2 {
			got := fmt.Sprintln(at.Line, inlines[0].Name, inlines[0].Declared.Line, inlines[0].At.Line,
				inlines[1].Name, inlines[1].At.Line)
			if want := "23 middle 7 9 innermost 4\n"; got == want {
				return
			}
		}
	}
	t.Error("no address of helper lies in innermost")
}

// The debug information of dropped code lies at address 0, and reaches over code that was kept.
func TestDroppedCodeLendsNoLines(t *testing.T) {
	for _, linker := range []string{"bfd", "gold", "lld"} {
		path := compileNames(t, "gcc -O2 -g -DDROPPED -ffunction-sections -Wl,--gc-sections -fuse-ld="+linker+threeFiles)
		f := mustOpen(t, path)
		checkHelper(t, f)
		if at, _ := f.Source(findOne(t, f, "_start").Address); at.Line != 0 {
			t.Errorf("%s: _start is at %v", linker, at)
		}
	}
}

func TestSeparateDebugFiles(t *testing.T) {
	for _, id := range []string{"sha1", "none"} {
		path := compileNames(t, "gcc -O2 -g -Wl,--build-id="+id+threeFiles)
		dir := filepath.Dir(path)
		testkit.Run(t, dir, "objcopy", "--only-keep-debug", "app", "app.debug")
		testkit.Run(t, dir, "objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
		linked := mustOpen(t, path)
		checkHelper(t, linked)

		if id := linked.BuildID(); id != "" {
			installed := filepath.Join(dir, "root", ".build-id", id[:2], id[2:]+".debug")
			testkit.Run(t, dir, "install", "-D", "app.debug", installed)
			testkit.Run(t, dir, "rm", "app.debug")
			f := mustOpen(t, path)
			f.DebugRoot = filepath.Join(dir, "root")
			checkHelper(t, f)
		}

		other := compileNames(t, "gcc -O1 -g -Wl,--build-id="+id+threeFiles)
		testkit.Run(t, dir, "mv", other, "app.debug")
		stale := mustOpen(t, path)
		if stale.HasDebugInfo() || stale.Find("helper") != nil ||
			!strings.Contains(fmt.Sprint(stale.DebugProblem()), "another build") {
			t.Errorf("with build id %s, another build's debug file gives the problem %v", id, stale.DebugProblem())
		}
	}
}

func TestSplitDWARFKeepsLinesAndSaysSo(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		f := mustOpen(t, compileNames(t, "gcc -O2 -gsplit-dwarf "+version+threeFiles))
		at, _ := f.Source(findOne(t, f, "f").Address)
		if at.Line != 14 || !strings.Contains(fmt.Sprint(f.DebugProblem()), "split-dwarf") {
			t.Errorf("%s: f is at %v, and the problem is %v", version, at, f.DebugProblem())
		}
	}
}

func TestUnitThatEndsWithinANumber(t *testing.T) {
	path := compileNames(t, "gcc -O2 -g"+threeFiles)
	data, _ := os.ReadFile(path)
	info := mustOpen(t, path).Image.File.Section(".debug_info")
	data[info.Offset+info.Size-1] = 0x80
	f, err := FromBytes("app", data)
	if err != nil {
		t.Fatal(err)
	}
	if checkHelper(t, f); f.DebugProblem() == nil {
		t.Error("the damage is not reported")
	}
}

func TestLineTableThatClaimsBillionsOfDirectories(t *testing.T) {
	path := compileNames(t, "gcc -O2 -gdwarf-5"+threeFiles)
	data, _ := os.ReadFile(path)
	const directoryCount = 33 // its offset in what GCC writes
	copy(data[mustOpen(t, path).Image.File.Section(".debug_line").Offset+directoryCount:], "\xff\xff\xff\xff\xff\x7f")
	f, err := FromBytes("app", data)
	if err != nil {
		t.Fatal(err)
	}
	if at, _ := f.Source(findOne(t, f, "f").Address); at.Line != 0 || !strings.Contains(fmt.Sprint(f.DebugProblem()), "header") {
		t.Errorf("f is at %v, and the problem is %v", at, f.DebugProblem())
	}
}

func TestThousandsOfTypeUnits(t *testing.T) {
	source := "int main() {}\n"
	for i := range 4200 {
		source += fmt.Sprintf("struct s%d { int i; } v%[1]d;\n", i)
	}
	path := filepath.Join(t.TempDir(), "types.cc")
	if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	f := mustOpen(t, compileNames(t, "g++ -gdwarf-5 -fdebug-types-section "+path))
	if at, _ := f.Source(findOne(t, f, "main").Address); at.Line != 1 {
		t.Errorf("main is at %v", at)
	}
}
