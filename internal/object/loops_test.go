package object

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pat/internal/testkit"
)

const cross = "aarch64-linux-gnu-"

func buildLoops(t *testing.T, command string) (*File, *Loops) {
	words, output := strings.Fields(command), filepath.Join(t.TempDir(), "a")
	testkit.Run(t, "testdata", words[0], append(words[1:], "-o", output)...)
	f, err := Open(output)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f, f.Loops(f.Find("relax")[0])
}

func TestLoopsHaveTheLinesOfTheirStatements(t *testing.T) {
	for command, want := range map[string]string{
		"gcc -g -O0 loops.c":                            "[12] [12 13] [17]",
		"gcc -g -O2 loops.c":                            "[12] [12 13] [12 5] [17]",
		"gcc -g -O2 -fopenmp loops.c":                   "[12] [12 13] [12 5] [17]",
		"clang -g -O1 loops.c":                          "[12] [12 13] [12 5] [17]",
		"gfortran -g -O0 -fopenmp loops.f90":            "[5] [5 6]",
		cross + "gcc -g -O0 loops.c":                    "[12] [12 13] [17]",
		cross + "gcc -g -O3 -march=armv8-a+sve loops.c": "[12] [12 13] [12 5] [17]",
		cross + "gfortran -g -O2 loops.f90":             "[5] [5 6]",
		"gfortran -g -O2 loops.f90":                     "[5] [5 6]",
		"gfortran -g -O2 -fopenmp loops.f90":            "[5] [5 6]",
	} {
		_, loops := buildLoops(t, command)
		var got []string
		for _, loop := range loops.All {
			var lines []int
			for _, around := range loops.At(loop.Address) {
				lines = append(lines, around.Place.Line)
			}
			got = append(got, fmt.Sprint(lines))
		}
		slices.SortFunc(got, func(a, b string) int { return strings.Compare(a[:len(a)-1], b[:len(b)-1]) })
		if got := strings.Join(slices.Compact(got), " "); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestFindLoops(t *testing.T) {
	for _, command := range []string{"gcc -g -O1 -fopenmp loops.c", "gcc -O1 loops.c"} {
		f, loops := buildLoops(t, command)
		for _, loop := range loops.All {
			if found, err := f.FindLoops(loop.Name); len(found) != 1 || found[0].Address != loop.Address {
				t.Errorf("%s gives %v, %v", loop.Name, found, err)
			}
		}
		if name := loops.All[0].Name; strings.HasPrefix(name, "relax.LOOP.1.at.0x") == f.HasDebugInfo() {
			t.Errorf("%s: the first loop is %s", command, name)
		}
	}
	f, _ := buildLoops(t, "gcc -g -O1 -fopenmp loops.c")
	for word, want := range map[string]string{
		"relax": "4 <nil>", "relax.LOOP.2": "1 <nil>", "loops.c:12": "1 <nil>", "testdata/loops.c:17": "1 <nil>",
		"oops.c:12": "0 <nil>", "absent": "0 <nil>", "main": "has no loops", "loops.c:14": "the nearest is at line 13",
		"relax.LOOP.1.li.99": "the loops of relax are relax.LOOP.1.li.12, ",
	} {
		if found, err := f.FindLoops(word); !strings.Contains(fmt.Sprint(len(found), err), want) {
			t.Errorf("%s: got %d loops, %v; want %s", word, len(found), err, want)
		}
	}
}
