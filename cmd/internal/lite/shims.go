package lite

// Compilers look for their linker along COMPILER_PATH, so a folder of links to pat-build catches
// every link, through any wrapper and by whatever path the compiler was called.
//
// A shim must not be called ld: libtool asks the compiler where ld is, and writes the answer into the
// build tree. gcc links through collect2, so that is one shim. But a gcc that has left the prefix it was
// configured for looks in its own tree first, and finds its own collect2. That in turn looks in every
// folder for real-ld before it looks in any for ld, so real-ld is the other.
//
// clang has no such step, but takes an entry that is no folder as the start of a name, so gcc never
// sees its shims, clang-ld and the rest. It also edits its command line as CCC_OVERRIDE_OPTIONS says.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/whole"
	"pat/sampler"
)

const (
	shimFolder  = "linkers"
	gccShim     = "collect2"
	collectShim = "real-ld"
	pathShim    = "clang-ld.path"
	clangPrefix = "clang-"
	searchPath  = "COMPILER_PATH"
)

// The edits are parted by spaces, and their patterns cannot hold a slash. The modulefile has them too.
const (
	editsVariable = "CCC_OVERRIDE_OPTIONS"
	// Asked where a linker is, clang must not name a shim. It finds no name that ends in a newline, and so prints just that name, as gcc does.
	questionEdit = `# s/^(--?print-prog-name=ld[.a-z]*)$/\1\n/`
	// A linker that is given by its path is not looked for.
	pathEdits = ` s/^--ld-path=.+/--ld-path=%[1]s/ s/^-fuse-ld=[^[:alnum:]].*/-fuse-ld=%[1]s/`
)

var shims = []string{gccShim, collectShim, pathShim, "clang-ld", "clang-ld.bfd", "clang-ld.gold", "clang-ld.lld", "clang-ld.mold"}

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
	assignments := []string{searchPath + "=" + strings.Join(entries, ":"), ModeVariable + "=" + string(mode)}
	if os.Getenv(editsVariable) == "" || areOwnEdits() {
		edits := questionEdit
		if !strings.ContainsAny(folder, ` \`) {
			edits += fmt.Sprintf(pathEdits, filepath.Join(folder, pathShim))
		}
		assignments = append(assignments, editsVariable+"="+edits)
	}
	return assignments, nil
}

func areOwnEdits() bool {
	return strings.HasPrefix(os.Getenv(editsVariable), questionEdit)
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

// leave takes the shims out of this process's environment, so that what it starts finds the real programs.
func leave() error {
	if areOwnEdits() {
		if err := os.Unsetenv(editsVariable); err != nil {
			return err
		}
	}
	if entries := otherEntries(); len(entries) > 0 {
		return os.Setenv(searchPath, strings.Join(entries, ":"))
	}
	return os.Unsetenv(searchPath)
}
