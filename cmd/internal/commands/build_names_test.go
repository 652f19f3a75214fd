package commands

import (
	"slices"
	"testing"
)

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
