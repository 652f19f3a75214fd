package placement

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pat/internal/testkit"
)

// jobScript saves files in a new folder, with a script that runs their commands as printed.
func jobScript(t *testing.T, start, program string, files ...File) (folder string) {
	t.Helper()
	folder, script := t.TempDir(), "#!/bin/bash -e\n"+start+"\n"
	for _, file := range files {
		script += strings.Replace(file.Use.Command, "...", program, 1) + "\n"
	}
	for _, file := range append(slices.Clone(files), File{Name: "job.sh", Content: []byte(script)}) {
		if err := os.WriteFile(filepath.Join(folder, file.Name), file.Content, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestLaunchersTakeTheFiles(t *testing.T) {
	testkit.Slow(t, "it starts Slurm")
	testkit.Need(t, "slurmctld", "slurmd", "munged", "srun", "sbatch", "unshare", "ip", "mpirun.openmpi")
	withSlurm, err := filepath.Abs("../../../test/testdata/common/with-slurm")
	if err != nil {
		t.Fatal(err)
	}
	folder := jobScript(t, `mpirun() { mpirun.openmpi "$@"; }`, "echo started", files([]int{0}, []int{1}, 1)[:2]...)
	testkit.Run(t, folder, "env",
		append(slices.Clone(testkit.LoopbackMPI), withSlurm, "sbatch", "--wait", "-o", "out", "job.sh")...)
	if got, _ := os.ReadFile(filepath.Join(folder, "out")); strings.Count(string(got), "started\n") != 2 {
		t.Errorf("the job printed %q", got)
	}
}

// The tests' Slurm has one node, so here its two commands are stood in for.
func TestSlurmsCommandPutsInTheHosts(t *testing.T) {
	const slurm = `scontrol() { printf 'north\nsouth\n'; }; srun() { cat "$SLURM_HOSTFILE"; }`
	folder := jobScript(t, slurm, "./app", files([]int{0, 1, 1, 0}, []int{2, 2}, 1)[0])
	if got := testkit.Run(t, folder, "bash", "job.sh"); got != "north\nsouth\nsouth\nnorth\n" {
		t.Error(got)
	}
}
