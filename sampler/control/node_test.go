package control

import "testing"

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
