package driver

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/arch"
	"pat/internal/python"
	"pat/internal/settings"
	"pat/internal/signals"
	"pat/internal/text"
	"pat/sampler"
)

// Launch is a run of a program with the runtime preloaded.
type Launch struct {
	Command  []string
	Trace    bool
	Summary  bool
	Probes   string   // an instrumented program, whose probes for libraries the plain one takes
	Groups   []string // as -g gives them; each may be a list
	Say      func(message string)
	Warn     func(message string)
	Sampling string // as -s gives it; empty for the default
}

// Exec replaces this process with the program, which thus keeps the pid, signals and descriptors
// that a launcher gave it. One that the runtime does not suit runs as a child instead. It returns only with an error.
func (l Launch) Exec(ctx context.Context) error {
	program, libraries, err := findProgram(l.Command[0])
	if err != nil {
		return err
	}
	if err := l.export(); err != nil {
		return err
	}
	runtime, err := l.runtimeFor(ctx, program)
	if err != nil {
		return err
	}
	buffers := os.Getenv(settings.Buffering) != ""
	if runtime == "" {
		if buffers {
			l.Warn(settings.Buffering + " is ignored, since this program is sampled from outside")
		}
		return l.runOutside(ctx, program)
	}
	groups, err := l.chooseGroups()
	if err != nil {
		return err
	}
	// Where MPI comes through another library, or a script, the runtime fetches its wrappers itself.
	preloaded := runtimeLibraries(runtime, groups, libraries)
	if buffers { // in front, so that the runtime counts what reaches the kernel
		preloaded = slices.Insert(preloaded, 0, filepath.Join(filepath.Dir(runtime), "libpat-iobuf.so"))
	}
	if err := preload(preloaded...); err != nil {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", program, signals.Exec(program, l.Command))
}

// export turns options into settings.
func (l Launch) export() error {
	if l.Summary {
		if err := os.Setenv(SummarySetting, "1"); err != nil {
			return err
		}
	}
	if l.Probes != "" {
		if err := exportProbes(l.Probes); err != nil {
			return err
		}
	}
	kinds := map[string]string{"cs,time": settings.WithStacks, "pc,time": settings.Flat,
		"cs,ovfl": settings.Overflows, "pc,ovfl": settings.FlatOverflows}
	experiment, isKnown := kinds[strings.ToLower(l.Sampling)]
	switch {
	case l.Sampling != "" && !isKnown:
		return fmt.Errorf("-s %s is not a kind of sampling; give cs,time or pc,time, or either with ovfl for time", l.Sampling)
	case l.Trace || len(l.Groups) > 0:
		experiment = settings.Trace
	case !isKnown:
		return nil
	}
	return os.Setenv("PAT_RT_EXPERIMENT", experiment)
}

// chooseGroups adds those of -g to any that the environment names.
func (l Launch) chooseGroups() ([]string, error) {
	const variable = "PAT_RT_GROUPS"
	groups, warnings, err := ParseGroups(strings.Join(l.Groups, ",") + "," + settings.Environment().Text(variable))
	if rank, _, _ := sampler.Task(); rank == 0 {
		for _, warning := range warnings {
			l.Warn(warning)
		}
	}
	if len(groups) == 0 {
		return nil, err
	}
	slices.Sort(groups)
	return groups, os.Setenv(variable, strings.Join(slices.Compact(slices.Clone(groups)), ","))
}

// findProgram looks on PATH and then, as MPI launchers do, in the working directory.
// It also returns the libraries that the program itself names.
func findProgram(name string) (string, []string, error) {
	program, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, exec.ErrDot) {
		if program, err = exec.LookPath("./" + name); errors.Is(err, os.ErrNotExist) {
			return "", nil, fmt.Errorf("there is no program %s on PATH or in the working directory; give its path", text.Quote(name))
		}
	}
	if err != nil && python.IsScript(name) {
		return "", nil, fmt.Errorf("%s is a Python script that cannot be run by itself; put its interpreter before it: python3 %[1]s",
			text.Quote(name))
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot run %s: %w", text.Quote(name), errors.Unwrap(err))
	}
	file, err := elf.Open(program)
	if err != nil {
		return program, nil, nil // a script, or something for the kernel to refuse
	}
	defer file.Close()
	if cpu, err := arch.Of(&file.FileHeader); err != nil {
		return "", nil, fmt.Errorf("%s is for %w", program, err)
	} else if cpu != arch.Host {
		return "", nil, fmt.Errorf("%s is for %s, and this pat-run for %s; use a Pat that was built for that CPU, or pat-build", program, cpu, arch.Host)
	}
	libraries, _ := file.ImportedLibraries() // the loader has the last word on a damaged file
	return program, libraries, nil
}
