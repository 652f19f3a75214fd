package pipeline

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"pat/internal/text"
	"pat/sampler"
)

// Launch is a run of a program with the runtime preloaded.
type Launch struct {
	Command  []string
	Trace    bool
	Sampling string // as -s gives it; empty for the default
}

// Exec replaces this process with the program, which thus keeps the pid, signals and descriptors
// that a launcher gave it. It returns only with an error.
func (l Launch) Exec(ctx context.Context) error {
	program, err := findProgram(l.Command[0])
	if err != nil {
		return err
	}
	if err := l.chooseExperiment(); err != nil {
		return err
	}
	runtime, err := sampler.Runtime(ctx)
	if err != nil {
		return err
	}
	if err := sampler.Preload(runtime); err != nil {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", program, syscall.Exec(program, l.Command, os.Environ()))
}

func (l Launch) chooseExperiment() error {
	kinds := map[string]string{"cs,time": "samp_cs_time", "pc,time": "samp_pc_time"}
	experiment, isKnown := kinds[strings.ToLower(l.Sampling)]
	switch {
	case l.Sampling != "" && !isKnown:
		return fmt.Errorf("-s %s is not a kind of sampling; give cs,time or pc,time", l.Sampling)
	case l.Trace:
		experiment = "trace"
	case !isKnown:
		return nil
	}
	return os.Setenv("PAT_RT_EXPERIMENT", experiment)
}

// findProgram looks on PATH and then, as MPI launchers do, in the working directory.
func findProgram(name string) (string, error) {
	program, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, exec.ErrDot) {
		if program, err = exec.LookPath("./" + name); errors.Is(err, os.ErrNotExist) {
			return "", fmt.Errorf("there is no program %s on PATH or in the working directory; give its path", text.Quote(name))
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", text.Quote(name), errors.Unwrap(err))
	}
	file, err := elf.Open(program)
	if err != nil {
		return program, nil // a script, or something for the kernel to refuse
	}
	defer file.Close()
	if file.Machine != elf.EM_X86_64 || file.Class != elf.ELFCLASS64 {
		return "", fmt.Errorf("%s is for another CPU (%v); Pat measures 64-bit x86 programs", program, file.Machine)
	}
	if !slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return "", fmt.Errorf("%s is statically linked, so Pat's runtime cannot be loaded into it; link it without -static", program)
	}
	return program, nil
}
