// Package testkit helps tests use the machine's real tools.
package testkit

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Stopper is the part of a test that Need uses.
type Stopper interface {
	Fatal(...any)
	Skip(...any)
}

// Need skips the test when a tool, or a file given by its absolute path, is missing.
// Under CI=true it fails instead, since .ci/run installs them all.
func Need(t Stopper, tools ...string) {
	for _, tool := range tools {
		_, err := exec.LookPath(tool)
		if strings.HasPrefix(tool, "/") {
			_, err = os.Stat(tool)
		}
		if err == nil {
			continue
		}
		if os.Getenv("CI") == "true" {
			t.Fatal(tool + " is not installed")
		}
		t.Skip(tool + " is not installed")
	}
}

// Run runs a tool in dir and returns its standard output. The test fails if the tool does.
func Run(t testing.TB, dir, tool string, arguments ...string) string {
	t.Helper()
	if !strings.Contains(tool, "/") {
		Need(t, tool)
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
