package advice

import (
	"cmp"
	"strconv"

	"pat/reports/internal/document"
)

// settle completes a finding's remedies. Unless the rule has a command of its own, it is that of the first remedy.
func settle(f *document.Finding) {
	for i := range f.Remedies {
		f.Remedies[i].Seconds = min(cmp.Or(f.Remedies[i].Seconds, f.Seconds), f.Seconds)
	}
	if f.Command == "" && len(f.Remedies) > 0 {
		f.Command = f.Remedies[0].Export()
	}
}

// setting makes a remedy of variables, given as a name and a value in turn.
func setting(title string, pairs ...string) document.Remedy {
	remedy := document.Remedy{Title: title}
	for i := 0; i < len(pairs); i += 2 {
		remedy.Settings = append(remedy.Settings, document.Variable{Name: pairs[i], Value: pairs[i+1]})
	}
	return remedy
}

func keepFreedMemory() document.Remedy {
	return setting("Have malloc keep what is freed", "MALLOC_MMAP_MAX_", "0", "MALLOC_TRIM_THRESHOLD_", "68719476736")
}

func hugePages() document.Remedy {
	return setting("Huge pages", "GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
}

func spinningWaits() document.Remedy {
	return setting("Threads spin as they wait", "OMP_WAIT_POLICY", "active")
}

// teamOf may change results, since a reduction adds up one part for each thread.
func teamOf(threads int) document.Remedy {
	remedy := setting(sprintf("Teams of %d", threads), "OMP_NUM_THREADS", strconv.Itoa(threads))
	remedy.MayChangeResults = true
	return remedy
}

// binding has the run's launcher give each rank cores of its own. There is none for a launcher whose options are not known.
func (r *run) binding(cores int) []document.Remedy {
	n := strconv.Itoa(cores)
	words := map[string][]string{
		"Open MPI": {"--map-by", "slot:PE=" + n, "--bind-to", "core"},
		"MPICH":    {"-bind-to", "core:" + n},
		"srun":     {"--cpus-per-task=" + n, "--cpu-bind=cores"},
		"PALS":     {"--depth", n, "--cpu-bind", "depth"},
	}[r.Run.Launcher]
	if words == nil {
		return nil
	}
	return []document.Remedy{{Title: "Bind each rank to its own cores", Launcher: words}}
}
