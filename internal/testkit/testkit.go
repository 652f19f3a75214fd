// Package testkit helps tests use the machine's real tools.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Stopper is the part of a test that Need uses.
type Stopper interface {
	Fatal(...any)
	Skip(...any)
}

// Need skips the test when a tool, an ability of a compiler, or a file given by its absolute path, is missing.
// Under CI=true it fails instead, since .ci/run installs them all.
func Need(t Stopper, tools ...string) {
	for _, tool := range tools {
		if !Has(tool) {
			lacks(t, tool)
		}
	}
}

func lacks(t Stopper, what string) {
	if os.Getenv("CI") == "true" {
		t.Fatal(what + " is not installed")
	}
	t.Skip(what + " is not installed")
}

// Slow skips the test under -short, which must take less than a minute for the whole module. The reason says what takes the time.
func Slow(t testing.TB, reason string) {
	if t.Helper(); testing.Short() {
		t.Skip("left out by -short: " + reason)
	}
}

// Has says whether Need would go on.
func Has(tool string) bool {
	if command, isAbility := abilities[tool]; isAbility {
		return builds(command)
	}
	if compiler, isWrapper := wrapped[strings.TrimSuffix(tool, filepath.Ext(tool))]; isWrapper && !Has(compiler) {
		return false
	}
	_, err := exec.LookPath(tool)
	if strings.HasPrefix(tool, "/") {
		_, err = os.Stat(tool)
	}
	return err == nil
}

// Run runs a tool in dir and returns its standard output. The test fails if the tool does.
func Run(t testing.TB, dir, tool string, arguments ...string) string {
	t.Helper()
	if !strings.Contains(tool, "/") {
		Need(t, tool)
		NeedParts(t, tool+" "+strings.Join(arguments, " "))
	}
	command := exec.Command(tool, arguments...)
	command.Dir = dir
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, complaints.String())
	}
	return string(output)
}

// Must returns the result of a step that a test only prepares with, and panics at its error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
