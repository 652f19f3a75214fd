package commands

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"pat/cmd/internal/pipeline"
)

func TestBuildManualNamesEveryFlagAndGroup(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/pat-build.md")
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	Build(&BuildOptions{}).Flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		wanted = append(wanted, "`--"+flag.Name+"`")
		if flag.Shorthand != "" {
			wanted = append(wanted, "`-"+flag.Shorthand)
		}
	})
	for _, group := range pipeline.TraceGroups() {
		wanted = append(wanted, "`"+group+"`")
	}
	for _, word := range wanted {
		if !strings.Contains(string(manual), word) {
			t.Errorf("docs/pat-build.md lacks %s", word)
		}
	}
}

func TestListsSplitOnlyBetweenNames(t *testing.T) {
	for list, want := range map[string][]string{
		"a, b,,c,":                  {"a", "b", "c"},
		"f(int, int),g<1, 2>::h":    {"f(int, int)", "g<1, 2>::h"},
		"/a{1,2}/,!/b,c/,!d":        {"/a{1,2}/", "!/b,c/", "!d"},
		"v::operator<,operator<<,w": {"v::operator<", "operator<<", "w"},
		"/src/grid.c:12,relax":      {"/src/grid.c:12", "relax"},
		`"a",'b'`:                   {"a", "b"},
	} {
		var got []string
		for _, word := range appendNames(nil, "", list) {
			got = append(got, word.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", list, got, want)
		}
	}
}
