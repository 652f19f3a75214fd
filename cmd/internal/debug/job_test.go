package debug

import (
	"strings"
	"testing"
)

func TestTheProgramIsFoundAmongALaunchersWords(t *testing.T) {
	for command, want := range map[string]int{
		"ls /bin/cat": 0, "env A=1 ls": 2, "mpirun -n 4 ls /etc/passwd": 3, "srun -J sleep -n 2 /bin/ls": 5,
		"srun -J sleep ls": 3, "mpirun --oversubscribe ls": 2, "env A=1 mpirun -n 2 ls": 5, "mpirun -n 2 ./missing": -1,
	} {
		if got := programIn(strings.Fields(command), false); got != want {
			t.Errorf("%s: word %d, want %d", command, got, want)
		}
	}
}
