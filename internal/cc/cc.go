// Package cc chooses the C compiler for Pat's own C: the runtime, the API's library, the demo and the tests.
package cc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pat/internal/paths"
)

// Variable names a compiler, and ends the search. The Makefile sets it from a CC on its command line.
const Variable = "PAT_CC"

// Find returns the compiler's absolute path. $CC and cc come late, since they are often meant for
// the user's own code: on a Cray they link MPI.
func Find() (string, error) {
	if command := os.Getenv(Variable); command != "" {
		if compiler := programOf(paths.Expand(command)); compiler != "" {
			return compiler, nil
		}
		return "", fmt.Errorf("cannot find the C compiler %q, which %s or make's CC names; give its path, or leave the choice to Pat", command, Variable)
	}
	if compiler := cmp.Or(programOf("gcc"), programOf("clang"), programOf(os.Getenv("CC"))); compiler != "" {
		return compiler, nil
	}
	if compiler := cmp.Or(programOf(newest("gcc-")), programOf(newest("clang-")), programOf("cc")); compiler != "" {
		return compiler, nil
	}
	return "", errors.New("building Pat's runtime, once, needs gcc or clang; put one on PATH, or name it in " + Variable)
}

// programOf finds the compiler in a command such as "ccache gcc -m64". It returns "" when there is none.
func programOf(command string) string {
	path, err := exec.LookPath(command)
	if err != nil {
		before, _, _ := strings.Cut(command, " -")
		words := strings.Fields(before)
		if len(words) == 0 {
			return ""
		}
		if path, err = exec.LookPath(words[len(words)-1]); err != nil {
			return ""
		}
	}
	path, _ = filepath.Abs(path)
	return path
}

// newest returns the name on PATH that has the highest version after the stem, or "".
func newest(stem string) string {
	var versions []int
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			rest, hasStem := strings.CutPrefix(entry.Name(), stem)
			if version, err := strconv.Atoi(rest); hasStem && err == nil {
				versions = append(versions, version)
			}
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return stem + strconv.Itoa(slices.Max(versions))
}
