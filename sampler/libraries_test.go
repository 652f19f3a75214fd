package sampler

import (
	"regexp"
	"strings"
	"testing"

	"pat/internal/experiment"
)

// The runtime knows libraries by how their names start, and reports by patterns.
func TestRuntimeAndReportsAgreeOnLibraries(t *testing.T) {
	table, err := embedded.ReadFile("runtime/wrap/libraries.def")
	if err != nil {
		t.Fatal(err)
	}
	starts := func(list string) []string {
		return strings.Fields(string(regexp.MustCompile(`#define ` + list + ` "(.+)"`).FindSubmatch(table)[1]))
	}
	groupOf := func(start string) string {
		name := strings.TrimSuffix(strings.Replace(start, "-2.", "-2.28", 1), ".")
		return experiment.LibraryGroup(name + ".so")
	}
	for _, start := range starts("OPENMP_RUNTIMES") {
		if group := groupOf(start); group != experiment.GroupOpenMP {
			t.Errorf("reports put the OpenMP runtime %s in %s", start, group)
		}
	}
	for _, start := range starts("OTHER_RUNTIMES") {
		if groupOf(start) == experiment.GroupUser {
			t.Errorf("reports take %s for user code", start)
		}
	}
}
