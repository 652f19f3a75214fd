// Debug information may name any file: by a #line, by chance when a path has been reused, or by design in an experiment
// that came from someone else. And an index is sent on. So a file is read only if it passes for the program's source.

package convert

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"pat/internal/text"
)

// sourceName fits the files of Python, of compiled languages and of their generators, and the templates of either.
var sourceName = regexp.MustCompile(`(?i)\.(` + strings.Join([]string{
	`[chit](c|h|pp|xx|\+\+)?|cp|ii|inl|inc|incl|def|tcc|tpl|impl|[ci]xxm?|cppm|m|mm|cuh?|hip|cl|ispc|upc|okl|ci`, // C and its kin
	`f(77|9[05]|0[038]|18|or|tn|pp|ypp|i|h)?|[hi]90|cuf|pf|fm4`,
	`s|sx|asm|nasm|rs|go|zig|d|di|nim|swift|ad[abs]|pas|pp|chpl|ml|hs|cr|odin|vala`,
	`y|yy|ypp|l|ll|lex|rl|re|py[wx]?|pxd|pxi|mod|w|nw`,
}, "|") + `)(\.(in|src|m4|j2|tmpl))?$`)

// origin is what is known of the making of a binary, and of its run.
type origin struct {
	built         time.Time
	runner, maker uint32 // the users who own the raw files and the binary
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// readSource returns the lines of a file that should hold the passages, and whether it is newer than the binary.
func readSource(path string, passages []*passage, from origin) (lines []string, isNewer bool, err error) {
	info, err := os.Stat(path)
	if err == nil {
		if err := refuse(path, info, from); err != nil {
			return nil, false, err
		}
		lines, err = text.Read(path)
	}
	if failure, found := errors.AsType[*fs.PathError](err); found {
		return nil, false, fmt.Errorf("it could not be read (%w)", failure.Err)
	} else if err != nil {
		return nil, false, fmt.Errorf("it is %w", err)
	}
	if isNewer = info.ModTime().After(from.built); (isNewer || info.Mode()&0o004 == 0) && isUnrelated(lines, passages) {
		return nil, false, errors.New("it names none of the functions that were compiled from it")
	}
	return lines, isNewer, nil
}

func refuse(path string, info fs.FileInfo, from origin) error {
	target, _ := filepath.EvalSymlinks(path)
	switch {
	case !info.Mode().IsRegular() || info.Size() == 0: // as the files of /proc seem to be
		return errors.New("it is not a regular text file")
	case int(from.runner) != os.Geteuid() && ownerOf(info) != from.runner:
		return errors.New("another user converted the run, and the file is not its owner's")
	case info.Mode()&0o044 == 0 && ownerOf(info) != from.maker:
		return errors.New("it is private, and the binary that names it is another user's")
	case !sourceName.MatchString(target) && !runsPython(target):
		return errors.New("it is not named as source files are")
	}
	return nil
}

// runsPython tells a command that is written in Python by its first line.
func runsPython(path string) bool {
	if filepath.Ext(path) != "" {
		return false
	}
	lines, err := text.Read(path)
	return err == nil && strings.HasPrefix(lines[0], "#!") && strings.Contains(lines[0], "python")
}

var partOfName = regexp.MustCompile(`[a-z]{3,}`)

// isUnrelated is true of a file that declares functions, by the debug information, and holds no part of their names.
// Parts are enough, since macros paste names together.
func isUnrelated(lines []string, passages []*passage) bool {
	var parts []string
	for _, p := range passages {
		if p.Declared > 0 {
			parts = append(parts, partOfName.FindAllString(strings.ToLower(p.Function), -1)...)
		}
	}
	if len(parts) == 0 || slices.ContainsFunc(parts, madeUp.MatchString) {
		return false
	}
	content := strings.ToLower(strings.Join(lines, "\n"))
	return !slices.ContainsFunc(parts, func(part string) bool {
		return strings.Contains(content, part) || part == "main" && strings.Contains(content, "end") // as in Fortran
	})
}

// madeUp fits the names that compilers give to lambdas and OpenMP bodies.
var madeUp = regexp.MustCompile(`^(operator|lambda|closure|omp|module|genexpr|(list|dict|set)comp)$`)
