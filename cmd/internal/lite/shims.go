package lite

// Compilers look for their linker along COMPILER_PATH, so a folder of links to pat-build catches
// every link, through any wrapper and by whatever path the compiler was called.
//
// A shim must not be called ld: libtool asks gcc where ld is, and writes the answer into the build
// tree. gcc links through collect2, so that is its shim. clang has no such step, but takes an entry
// that is no folder as the start of a name, so gcc never sees its shims, clang-ld and the rest.

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/whole"
	"pat/sampler"
)

const (
	shimFolder  = "linkers"
	gccShim     = "collect2"
	clangPrefix = "clang-"
	searchPath  = "COMPILER_PATH"
)

var shims = []string{gccShim, "clang-ld", "clang-ld.bfd", "clang-ld.gold", "clang-ld.lld", "clang-ld.mold"}

// IsShim says whether a process with this argv[0] was started as a linker.
func IsShim(command string) bool {
	return slices.Contains(shims, filepath.Base(command))
}

// environment returns the assignments that turn the mode on. It puts the shims beside the
// runtime if they are not there.
func environment(ctx context.Context, mode Mode) ([]string, error) {
	runtime, err := sampler.Runtime(ctx)
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(filepath.Dir(runtime), shimFolder)
	if err := provideShims(folder); err != nil {
		return nil, fmt.Errorf("cannot set up lite mode: %w", err)
	}
	entries := append([]string{folder, filepath.Join(folder, clangPrefix)}, otherEntries()...)
	return []string{searchPath + "=" + strings.Join(entries, ":"), ModeVariable + "=" + string(mode)}, nil
}

// The links follow the runtime's link to pat-report, so they are relative wherever that is.
func provideShims(folder string) error {
	converter, err := os.Readlink(filepath.Join(filepath.Dir(folder), "pat-report"))
	if err != nil {
		return err
	}
	target := filepath.Join(filepath.Dir(converter), "pat-build")
	if !filepath.IsAbs(target) {
		target = filepath.Join("..", target)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for _, shim := range shims {
		if present, _ := os.Readlink(filepath.Join(folder, shim)); present == target {
			continue
		}
		if err := whole.Symlink(target, filepath.Join(folder, shim)); err != nil {
			return err
		}
	}
	return nil
}

// otherEntries is the search path less the shims of any installation of Pat.
func otherEntries() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv(searchPath)), func(entry string) bool {
		_, err := os.Lstat(filepath.Join(strings.TrimSuffix(entry, clangPrefix), clangPrefix+"ld"))
		return err == nil || strings.HasSuffix(strings.TrimSuffix(entry, "/"), filepath.Join(shimFolder, clangPrefix))
	})
}

// realLinker finds the program that the compiler would have run in the shim's place.
func realLinker(shim string) (string, error) {
	name := strings.TrimPrefix(filepath.Base(shim), clangPrefix)
	if name == gccShim {
		// gcc has added its own folders to the search path by now. With no collect2 it runs ld.
		for _, folder := range otherEntries() {
			if linker, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return linker, nil
			}
		}
		return exec.LookPath("ld")
	}
	// clang has rules of its own, so ask it. The parent may instead be a script that stored the shim's path.
	compiler, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	if strings.Contains(filepath.Base(compiler), "lang") {
		question := exec.Command(compiler, "-print-prog-name="+name)
		question.Env = append(os.Environ(), searchPath+"="+strings.Join(otherEntries(), ":"))
		if answer, err := question.Output(); err == nil {
			name = strings.TrimSpace(string(answer))
		}
	}
	return exec.LookPath(name)
}
