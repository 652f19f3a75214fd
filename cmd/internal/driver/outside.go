package driver

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"pat/internal/elffile"
	"pat/internal/object/flow"
	"pat/internal/settings"
	"pat/internal/signals"
	"pat/internal/text"
	"pat/sampler"
	"pat/sampler/attach"
	"pat/sampler/stacks"
)

// Attach samples processes that are running: those that the operands name, as pat-stack reads them, or with none, the node's.
func (l Launch) Attach(ctx context.Context, operands []string, duration time.Duration) error {
	if err := l.export(); err != nil {
		return err
	}
	watcher := attach.Sampler{Duration: duration, Say: l.Say, Warn: l.Warn}
	if len(operands) == 0 {
		directory, err := watcher.Node(ctx)
		return conclude(ctx, directory, err)
	}
	targets, err := stacks.Find(operands, "")
	if err != nil {
		return err
	}
	members, pes := make([]attach.Member, len(targets)), 1
	for i, target := range targets {
		members[i] = attach.Member{PID: target.PID, PE: max(target.Rank, 0)}
		pes = max(pes, target.Size, target.Rank+1)
	}
	directory, err := watcher.Attach(ctx, members, pes)
	return conclude(ctx, directory, err)
}

// conclude ends a run as the runtime does. An interrupt has only ended the sampling, so it does not stop this.
func conclude(ctx context.Context, directory string, err error) error {
	if directory == "" {
		return err
	}
	if settings.Environment().Flag("PAT_RT_REPORT_METHOD") {
		err = Finish(context.WithoutCancel(ctx), directory, os.Stderr)
	}
	fmt.Fprintf(os.Stderr, "Experiment data directory written:\n%s\n", text.Printable(directory))
	return err
}

// runtimeFor gives "" for a program to sample from outside: one that cannot load the runtime, or Go, whose stacks it cannot walk.
func (l Launch) runtimeFor(ctx context.Context, program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return sampler.Runtime(ctx)
	}
	defer file.Close()
	isStatic := elffile.Loader(file) == nil
	isTraced := l.Trace || len(l.Groups) > 0
	if isStatic && isTraced {
		return "", fmt.Errorf("%s is statically linked, so it can be sampled but not traced; link it without -static", program)
	}
	if isStatic || flow.IsGo(file) && !isTraced {
		return "", nil
	}
	runtime, err := sampler.Runtime(ctx)
	if err != nil {
		return "", err
	}
	lack := whatLibcLacks(file, runtime)
	if lack != "" && isTraced {
		return "", fmt.Errorf("%s can be sampled but not traced, since %s; leave out -w and -g", program, lack)
	}
	if lack != "" {
		return "", nil
	}
	return runtime, nil
}

// whatLibcLacks says why a program's C library could not load the runtime, or is "" if nothing shows that.
func whatLibcLacks(program *elf.File, runtime string) string {
	name, _ := io.ReadAll(io.LimitReader(elffile.Loader(program).Open(), unix.PathMax)) // the kernel refuses a damaged file
	loader := strings.TrimRight(string(name), "\x00")
	if elffile.IsOfOtherLibc(loader) {
		return "its C library is not glibc"
	}
	// A loader works only with the libc that was built with it, and lies beside that.
	loader, _ = filepath.EvalSymlinks(loader)
	libc, err := elf.Open(filepath.Join(filepath.Dir(loader), "libc.so.6"))
	if err != nil {
		return ""
	}
	defer libc.Close()
	own, err := elf.Open(runtime)
	if err != nil {
		return ""
	}
	defer own.Close()
	defined, _ := libc.DynamicVersions()
	needs, _ := own.DynamicVersionNeeds()
	for _, library := range needs {
		for _, need := range library.Needs {
			isDefined := slices.ContainsFunc(defined, func(version elf.DynamicVersion) bool { return version.Name == need.Dep })
			if library.Name == "libc.so.6" && len(defined) > 0 && !isDefined {
				return "its glibc lacks " + need.Dep + ", which Pat was installed with"
			}
		}
	}
	return ""
}

// runOutside ends this process as the program ended. It returns only if that did not start.
func (l Launch) runOutside(ctx context.Context, program string) error {
	directory, status, err := attach.Sampler{Say: l.Say, Warn: l.Warn}.Launch(program, l.Command)
	if status == nil {
		return err
	}
	if err := conclude(ctx, directory, err); err != nil {
		l.Warn(err.Error())
	}
	if status.Signaled() {
		signals.Die(status.Signal())
	}
	os.Exit(status.ExitStatus())
	return nil
}
