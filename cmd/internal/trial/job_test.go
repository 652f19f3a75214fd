package trial

import (
	"os"
	"strings"
	"testing"

	"pat/reports"
)

func setting(pairs ...string) (r reports.Remedy) {
	for i := 0; i < len(pairs); i += 2 {
		r.Settings = append(r.Settings, reports.Variable{Name: pairs[i], Value: pairs[i+1]})
	}
	return r
}

func writeScripts(t *testing.T, scripts map[string]string) {
	t.Chdir(t.TempDir())
	for name, body := range scripts {
		if err := os.WriteFile(name, []byte("#!/bin/sh\n"+body+"\n"), 0o777); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRemediesReachTheProgram(t *testing.T) {
	writeScripts(t, map[string]string{"app": "", "other": ""})
	t.Setenv("SLURM_EXPORT_ENV", "")
	t.Setenv("SRUN_EXPORT_ENV", "")
	t.Setenv("OMPI_MCA_mca_base_env_list", "")
	one, preload := setting("N", "1"), setting("LD_PRELOAD", "/new.so")
	options := func(words string) reports.Remedy { return reports.Remedy{Launcher: strings.Fields(words)} }
	for _, c := range []struct {
		family, command string
		remedy          reports.Remedy
		want            string
	}{
		{"", "./app mpirun : N=2", one, "./app mpirun : N=2"},
		{"", "nice ./app mpirun : x", one, "nice ./app mpirun : x"},
		{"", "env N=2 ./app", one, `env N=2 /usr/bin/env N="$N" ./app`},
		{"", "env LD_PRELOAD=/old.so ./app", preload, "env LD_PRELOAD=/old.so /usr/bin/env LD_PRELOAD=/new.so:/old.so ./app"},
		{"", "./app --password hunter2 a;b", one, "./app --password (secret) 'a;b'"},
		{"Open MPI", "mpirun -n 2 ./app", one, "mpirun -x N -n 2 ./app"},
		{"Open MPI", "nice mpirun -n 2 ./app a : -n 1 ./other", one, "nice mpirun -x N -n 2 ./app a : -x N -n 1 ./other"},
		{"Open MPI", "mpirun -x N=2 ./app", one, `mpirun -x N=2 /usr/bin/env N="$N" ./app`},
		{"Open MPI", "mpirun --mca agent ./other -x N ./app", one, `mpirun --mca agent ./other -x N /usr/bin/env N="$N" ./app`},
		{"PALS", "aprun -n 2 ./other ./app", one, `aprun -n 2 /usr/bin/env N="$N" ./other ./app`},
		{"PALS", "aprun --quiet ./app", one, `aprun --quiet /usr/bin/env N="$N" ./app`},
		{"MPICH", "mpiexec -n 2 ./app", one, "mpiexec -n 2 ./app"},
		{"MPICH", "mpiexec -genvnone ./app", one, `mpiexec -genvnone /usr/bin/env N="$N" ./app`},
		{"MPICH", "mpiexec -genv LD_PRELOAD /old.so ./app", preload,
			"mpiexec -genv LD_PRELOAD /old.so /usr/bin/env LD_PRELOAD=/new.so:/old.so ./app"},
		{"srun", "srun -n 2 ./app", one, "srun -n 2 ./app"},
		{"srun", "srun --export=NONE ./app", one, `srun --export=NONE /usr/bin/env N="$N" ./app`},
		{"PALS", "aprun ./app", one, `aprun /usr/bin/env N="$N" ./app`},

		{"Open MPI", "mpirun --bind-to none --map-by ppr:2:node:PE=1 ./app : ./other", options("--map-by slot:PE=4 --bind-to core"),
			"mpirun --map-by ppr:2:node:PE=4 --bind-to core ./app : ./other"},
		{"MPICH", "mpiexec --bind-to=none -n 2 ./app", options("-bind-to core:2"), "mpiexec -bind-to core:2 -n 2 ./app"},
		{"srun", "srun -c1 -n 2 taskset -c 0-3 ./app -c 7", options("--cpus-per-task=2 --cpu-bind=cores"),
			"srun --cpus-per-task=2 --cpu-bind=cores -n 2 taskset -c 0-3 ./app -c 7"},
		{"srun", "srun -c 2 --cpu-bind cores ./app", options("--cpus-per-task=2 --cpu-bind=cores"), "srun -c 2 --cpu-bind cores ./app"},
	} {
		j, err := parseJob(strings.Fields(c.command))
		if j.family = c.family; err != nil {
			t.Errorf("%s: %v", c.command, err)
		} else if got := typed(j.under(c.remedy)); got != c.want {
			t.Errorf("%s becomes\n%s, not\n%s", c.command, got, c.want)
		}
	}
}

func TestRivalsAreNotCombined(t *testing.T) {
	winner := func(name, kind string, r reports.Remedy) *variant {
		return &variant{name: name, suggestion: suggestion{Remedy: r, kind: kind}}
	}
	all := combine([]*variant{
		winner("2", "allocation", setting("LD_PRELOAD", "/je.so")), winner("1", "blas", setting("LD_PRELOAD", "/blas.so")),
		winner("3", "allocation", setting("LD_PRELOAD", "/tc.so")), winner("4", "teams", setting("N", "2")),
		winner("5", "cores", setting("N", "4")), winner("6", "loops", reports.Remedy{Flags: []string{"-O3", "-flto"}}),
		winner("7", "calls", reports.Remedy{Flags: []string{"-O2", "-flto"}, MayChangeResults: true}),
	})
	want := `export LD_PRELOAD=/je.so:/blas.so"${LD_PRELOAD:+:$LD_PRELOAD}" N=2 -O2 -O3 -flto`
	if all.summary() != want || all.Title != "1, 2, 4, 6 and 7 together" || !all.MayChangeResults {
		t.Errorf("%s: %s", all.Title, all.summary())
	}
}
