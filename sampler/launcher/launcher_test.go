package launcher

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pat/internal/proc"
	"pat/internal/testkit"
)

// mpirun_rsh passes on the variables of the batch script that ran it, in which Slurm's local rank is 0.
func TestOneTaskOfMVAPICHIsFirstOnNode(t *testing.T) {
	t.Setenv("SLURM_LOCALID", "0")
	t.Setenv("MPIRUN_ID", "7")
	t.Setenv("MV2_COMM_WORLD_SIZE", "4")
	t.Setenv("MV2_COMM_WORLD_RANK", "2")
	for local, want := range map[string]bool{"0": true, "1": false} {
		t.Setenv("MV2_COMM_WORLD_LOCAL_RANK", local)
		if IsFirstOnNode() != want {
			t.Errorf("local rank %s is first: %v", local, !want)
		}
	}
}

// environments has each launcher alone and inside another, whole and with each of its variables missing or changed.
func environments() (all [][]string) {
	var wholes [][]string
	for _, l := range launchers() {
		whole := []string{l.rank + "=1"}
		for _, name := range strings.Fields(strings.Join([]string{l.size, l.job, l.localSize, l.daemon}, " ")) {
			whole = append(whole, name+"=4")
		}
		for i, assignment := range whole {
			all = append(all, slices.Delete(slices.Clone(whole), i, i+1), append(slices.Clone(whole), assignment[:len(assignment)-1]+"3"))
		}
		wholes = append(wholes, whole)
	}
	for _, inner := range wholes {
		for _, outer := range wholes {
			both := slices.Concat(outer, inner)
			all = append(all, both, slices.Concat(both, []string{"PALS_APID=12.0"}), slices.Concat(both, []string{"SLURM_PROCID=0"}))
		}
	}
	return all
}

func TestTheRuntimeAgrees(t *testing.T) {
	program := filepath.Join(t.TempDir(), "launch")
	testkit.Run(t, "../runtime", "gcc", "-D_GNU_SOURCE", "-I.", "-Icpu/x86", "-I../../internal", "-ffunction-sections", "-Wl,--gc-sections",
		"../launcher/testdata/main.c", "job/launch.c", "job/hydra.c", "base/text.c", "base/system.c", "-o", program)
	defer setEnvironment(os.Environ())
	inGo, inC := map[uint64]string{}, map[string]uint64{}
	for _, environment := range environments() {
		setEnvironment(environment)
		var isRank bool
		var rank, size int
		var job uint64
		if _, err := fmt.Sscan(testkit.Run(t, ".", program), &isRank, &rank, &size, &job); err != nil {
			t.Fatal(err)
		}
		if r, s, is := RankIn(proc.Variables(environment)); is != isRank || is && (r != rank || s != size) {
			t.Errorf("%q: rank %d of %d (%v) in Go, and %d of %d (%v) in C", environment, r, s, is, rank, size, isRank)
		}
		r, s, j := Task()
		if job == 0 {
			rank, size = 0, 1
		}
		if inGo[job], inC[j] = cmp.Or(inGo[job], j), cmp.Or(inC[j], job); r != rank || s != size || inGo[job] != j || inC[j] != job {
			t.Errorf("%q: task %d of %d in job %q in Go, and %d of %d in job %x in C", environment, r, s, j, rank, size, job)
		}
	}
	if len(inC) < 2*len(launchers()) {
		t.Errorf("only %d jobs were told apart", len(inC))
	}
}

func setEnvironment(assignments []string) {
	os.Clearenv()
	for name, value := range proc.Variables(assignments) {
		os.Setenv(name, value)
	}
}
