package test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
)

func init() {
	commands["mpitotals"] = mpiTotals
	commands["need-mpi4py"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		if exec.Command("/usr/bin/python3", "-c", "import mpi4py").Run() != nil {
			ts.Value(testKey{}).(testscript.T).Skip("mpi4py is not installed")
		}
	}
}

// routine is the sum of what one MPI function recorded.
type routine struct {
	group     string
	totals    map[experiment.Metric]int64
	pairs     map[string]int64 // bytes, by "sender>receiver"
	times     map[int]int64    // by PE
	estimated map[int]bool
}

// mpitotals [VIEW] PATTERN prints an experiment's MPI data unrounded, one function a line, for scripts to compare.
// With no view: calls, messages, bytes and who sent them to whom. -sent: the same for the functions that sent.
// -times: seconds by PE. -ranking: the PEs with the most and least time. -longest: each PE's longest function.
// -files: bytes by file, whatever moved them.
func mpiTotals(ts *testscript.TestScript, _ bool, arguments []string) {
	view := strings.Join(arguments[:len(arguments)-1], "")
	routines, files := readRoutines(ts, arguments[len(arguments)-1])
	out := ts.Stdout()
	longest := map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(routines)) {
		r := routines[name]
		pes := slices.Sorted(maps.Keys(r.times))
		byTime := func(a, b int) int { return cmp.Compare(r.times[a], r.times[b]) }
		switch {
		case view == "" && r.group == experiment.GroupMPI, view == "-sent" && r.totals[experiment.Messages] > 0:
			fmt.Fprintln(out, name, r)
		case view == "-ranking" && len(pes) > 0:
			fmt.Fprintf(out, "%s most=%d least=%d\n", name, slices.MaxFunc(pes, byTime), slices.MinFunc(pes, byTime))
		}
		for _, pe := range pes {
			if view == "-times" {
				mark := map[bool]string{true: " estimated"}[r.estimated[pe]]
				fmt.Fprintf(out, "%s pe.%d %.6f%s\n", name, pe, float64(r.times[pe])/1e9, mark)
			}
			isStartOrEnd := strings.HasPrefix(name, "MPI_Init") || strings.HasPrefix(name, "MPI_Finalize")
			if !isStartOrEnd && (longest[pe] == "" || r.times[pe] > routines[longest[pe]].times[pe]) {
				longest[pe] = name
			}
		}
	}
	for pe := 0; view == "-longest" && pe < len(longest); pe++ {
		fmt.Fprintf(out, "pe.%d %s\n", pe, longest[pe])
	}
	for name, totals := range files {
		if view == "-files" {
			fmt.Fprintf(out, "%s read=%d written=%d\n", name, totals[experiment.BytesRead], totals[experiment.BytesWritten])
		}
	}
}

func (r *routine) String() string {
	text := fmt.Sprintf("calls=%d", r.totals[experiment.Calls])
	if r.totals[experiment.Messages] > 0 {
		text += fmt.Sprintf(" messages=%d bytes=%d", r.totals[experiment.Messages], r.totals[experiment.BytesSent])
	}
	for _, pair := range slices.Sorted(maps.Keys(r.pairs)) {
		text += fmt.Sprintf(" %s:%d", pair, r.pairs[pair])
	}
	return text
}

func readRoutines(ts *testscript.TestScript, pattern string) (map[string]*routine, map[string]map[experiment.Metric]int64) {
	indexes, _ := filepath.Glob(ts.MkAbs(filepath.Join(pattern, "index.ap2")))
	if len(indexes) != 1 {
		ts.Fatalf("%s/index.ap2 matches %q", pattern, indexes)
	}
	file, err := os.Open(indexes[0])
	ts.Check(err)
	defer file.Close()
	e, err := ap2.ReadFile(file)
	ts.Check(err)
	e.SplitWaits()

	routines, files := map[string]*routine{}, map[string]map[experiment.Metric]int64{}
	add := func(pe int, v experiment.Value) {
		leaf := e.Contexts[v.Context]
		if leaf.Kind == experiment.KindFile {
			name := filepath.Base(e.Labels[leaf.Ref])
			if files[name] == nil {
				files[name] = map[experiment.Metric]int64{}
			}
			files[name][v.Metric] += v.Amount
		}
		call := leaf
		for call.Kind != experiment.KindFunction && call.Kind != experiment.KindRoot {
			call = e.Contexts[call.Parent]
		}
		if v.Metric == experiment.Samples || call.Kind == experiment.KindRoot ||
			!strings.HasPrefix(e.Functions[call.Ref].Group, "MPI") {
			return
		}
		function := e.Functions[call.Ref]
		if routines[function.Name] == nil {
			routines[function.Name] = &routine{
				function.Group, map[experiment.Metric]int64{}, map[string]int64{}, map[int]int64{}, map[int]bool{},
			}
		}
		r := routines[function.Name]
		r.totals[v.Metric] += v.Amount
		if v.Metric == experiment.Time {
			r.times[pe] += v.Amount
			r.estimated[pe] = r.estimated[pe] || v.Estimated
		} else if v.Metric == experiment.BytesSent && leaf.Kind == experiment.KindPeer {
			r.pairs[fmt.Sprintf("%d>%d", pe, leaf.Ref)] += v.Amount
		}
	}
	for _, block := range e.Blocks {
		ts.Check(block.Values(func(process int, values []experiment.Value) error {
			for _, v := range values {
				add(e.Processes[process].PE, v)
			}
			return nil
		}))
	}
	return routines, files
}
