// Package paths answers the plain questions about a path, to which one that cannot be reached gives no.
package paths

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Exists tells whether the joined path leads anywhere.
func Exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// AreSame tells whether two paths lead to one file.
func AreSame(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// Cause leaves the operation and the path out of an error, for a message that has its own words for them.
func Cause(err error) error {
	if failure, found := errors.AsType[*fs.PathError](err); found {
		return failure.Err
	}
	return err
}

// Expand reads a leading ~ or ~user as a shell does, which leaves it alone after = and in files.
func Expand(path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, hasTilde := strings.CutPrefix(first, "~")
	if !hasTilde {
		return path
	}
	if home := os.Getenv("HOME"); name == "" && home != "" {
		return home + path[len(first):]
	}
	owner, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if name != "" {
		owner, err = user.Lookup(name)
	}
	if err != nil {
		return path
	}
	return owner.HomeDir + path[len(first):]
}

// The code in these folders comes with compilers, and nobody tunes it.
var systemHeaders = []string{"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/rustc/"}

// IsSystemHeader tells whether a source file lies in one of them.
func IsSystemHeader(file string) bool {
	return slices.ContainsFunc(systemHeaders, func(folder string) bool { return strings.Contains(file, folder) })
}
