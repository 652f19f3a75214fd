package test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/testkit"
)

// planted is what holds of a kernel of bench/testdata on any machine, however it was compiled.
type planted struct {
	flops, bytes float64 // for each element
	traits       string
	workingSet   float64 // in KiB; 0 to leave it unchecked
	limits       string  // those that it may get, where speed cannot change that
}

var plantedKernels = map[string]planted{
	"bandwidth_triad":         {2, 24, "", 18 << 10, ""},
	"fixed_bandwidth_triad":   {2, 24, "", 24, ""},
	"bandwidth_stencil":       {3, 32, "", 0, ""},
	"bandwidth_sparse":        {2, 20, "irregular reduction", 0, ""},
	"latency_chase":           {1, 16, "irregular reduction recurrence", 8 << 10, "memory-latency unknown"},
	"latency_gather":          {1, 20, "irregular", 0, ""},
	"stride_columns":          {2, 24, "stride=6000 swappable", 0, ""},
	"fixed_stride_columns":    {2, 24, "", 0, ""},
	"stride_transpose":        {0, 16, "stride=6000 transposes", 0, ""},
	"stride_structures":       {1, 16, "stride=64", 8 << 10, ""},
	"scalar_polynomial":       {6, 16, "", 16, ""},
	"fixed_scalar_polynomial": {6, 16, "", 16, "peak unknown"},
	"divide_scale":            {1, 16, "fixed-divisor", 16, "divide unknown"},
	"dependency_recurrence":   {2, 16, "recurrence", 16, "dependency unknown"},
	"dependency_dot":          {2, 16, "reduction", 16, ""},
	"calls_exp":               {0, 16, "calls", 0, "calls"},
	"stride_rows":             {2, 24, "stride=6000 swappable", 0, ""},
	"dependency_sweep":        {2, 16, "recurrence", 16, "dependency unknown"},
	"branches_packing":        {0, 0, "mispredicted", 0, ""},
	"branches_sorting":        {0, 0, "mispredicted", 0, ""},
	"fixed_branches_sorting":  {0, 0, "", 0, ""},
}

func traitsOf(w *experiment.Work) string {
	var traits []string
	for name, holds := range map[string]bool{fmt.Sprint("stride=", w.Stride): w.Strided > 0, "swappable": w.Swappable, "transposes": w.Transposes,
		"irregular": w.Irregular > 0, "reduction": w.Reduction, "recurrence": w.Recurrence, "calls": w.Calls > 0,
		"fixed-divisor": w.FixedDivides > 0, "mispredicted": 3*w.Mispredicts > w.Trips} {
		if holds {
			traits = append(traits, name)
		}
	}
	return sortedWords(strings.Join(traits, " "))
}

func sortedWords(words string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(words)), " ")
}

func TestWorkOfPlantedLoops(t *testing.T) {
	needInstall(t)
	t.Parallel()
	for build, kernels := range map[string]int{"gcc -O2 planted.c": 18, "clang -O2 planted.c": 18, "gfortran -O3 -fno-inline -cpp planted.f90": 8} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			folder, words := t.TempDir(), strings.Fields(build)
			words[len(words)-1] = testkit.Must(filepath.Abs("../bench/testdata/" + words[len(words)-1]))
			testkit.Run(t, folder, words[0], append(words[1:], "-g", "-fopenmp-simd", "-DSHRINK=4", "-o", "app", "-lm")...)
			testkit.Run(t, folder, installed("pat-build"), "-u", "-L", "all", "app")
			testkit.Run(t, folder, "env", "PAT_RT_BURSTS=all", "PAT_RT_SAMPLING_INTERVAL=1000", "PAT_RT_EXPDIR_NAME=t",
				"PAT_RT_REPORT_METHOD=0", "./app+pat", "0.04")
			var report struct {
				Tables []struct {
					Total struct {
						Children []struct{ Label, Limit string }
					}
				}
			}
			testkit.Must(0, json.Unmarshal([]byte(testkit.Run(t, folder, installed("pat-report"), "-T", "-f", "json", "-O", "limits", "t")), &report))
			index := testkit.Must(os.Open(filepath.Join(folder, "t", "index.ap2")))
			defer index.Close()
			e, checked := testkit.Must(ap2.ReadFile(index)), map[string]bool{}
			for _, row := range report.Tables[0].Total.Children { // so a kernel's busiest loop comes first
				at := slices.IndexFunc(e.Loops, func(l experiment.Loop) bool { return l.Name == row.Label })
				name := strings.TrimPrefix(e.Functions[e.Loops[at].Function].Name, "kernels::")
				if want, isListed := plantedKernels[name]; isListed && !checked[name] && e.Loops[at].Innermost {
					if name == "latency_chase" && words[0] == "gfortran" {
						want = planted{0, 4, "irregular recurrence", 8 << 10, want.limits}
					}
					checked[name] = true
					want.check(t, row.Label, row.Limit, e.Loops[at].Work)
				}
			}
			if len(checked) < kernels {
				t.Errorf("only these have rows: %v", checked)
			}
		})
	}
}

func (want planted) check(t *testing.T, name, limit string, w *experiment.Work) {
	if w == nil {
		t.Errorf("%s was not logged", name)
		return
	}
	// A trip does a whole number of elements.
	elements := w.Bytes / w.Trips / int64(max(want.bytes, 1)) * w.Trips
	if want.bytes > 0 && (w.Uneven || elements == 0 || w.Bytes != elements*int64(want.bytes) || w.Flops != elements*int64(want.flops)) {
		t.Errorf("%s has %d operations and %d bytes in %d trips, not %v for each %v", name, w.Flops, w.Bytes, w.Trips, want.flops, want.bytes)
	}
	if got := traitsOf(w); got != sortedWords(want.traits) {
		t.Errorf("%s shows %q, not %q", name, got, want.traits)
	}
	if set := float64(w.WorkingSet) / 1024; want.workingSet > 0 && math.Abs(math.Log2(set/want.workingSet)) > 1 {
		t.Errorf("%s goes through %.0f KiB, not %v", name, set, want.workingSet)
	}
	if want.limits != "" && !slices.Contains(strings.Fields(want.limits), limit) {
		t.Errorf("the limit of %s is %s, not %s", name, limit, want.limits)
	}
}
