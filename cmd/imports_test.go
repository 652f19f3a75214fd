// Package cmd has only this test of the whole tree's imports. docs/architecture.md gives the reasons for them.
package cmd

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var parts = []string{"sampler", "rewrite", "reports"}

// sideDoors make or store the data model. The commands leave that to sampler.Convert and reports.Open.
var sideDoors = []string{"sampler/convert", "internal/experiment/ap2", "internal/experiment/pprof"}

func top(folder string) string { return strings.Split(folder, "/")[0] }

// faultOf says what is wrong with an import, if anything. A test may reach further, but never into the commands.
func faultOf(file, imported string) string {
	from, to := top(file), top(imported)
	switch {
	case to == "cmd" && from != "cmd":
		return "only the commands may import their packages"
	case strings.HasSuffix(file, "_test.go") || from == to:
	case slices.Contains(parts, to) && slices.Contains(parts, from):
		return "the parts never import one another"
	case slices.Contains(parts, to) && from == "internal":
		return "the shared packages stand below the parts"
	case from == "cmd" && slices.Contains(sideDoors, imported):
		return "the commands convert through sampler.Convert and open through reports.Open"
	}
	return ""
}

func faultsIn(t *testing.T, tree fs.FS) (faults []string) {
	users := map[string]map[string]bool{} // the top folders that use each folder of internal
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(file) != ".go":
			return nil
		}
		source, err := fs.ReadFile(tree, file)
		if err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported, isOwn := strings.CutPrefix(strings.Trim(spec.Path.Value, "\"`"), "pat/")
			if fault := faultOf(file, imported); isOwn && fault != "" {
				faults = append(faults, file+" imports "+imported+", but "+fault)
			}
			rest, isShared := strings.CutPrefix(imported, "internal/")
			if shared := "internal/" + top(rest); isOwn && isShared && !strings.HasPrefix(file, shared+"/") &&
				!strings.HasSuffix(file, "_test.go") {
				if users[shared] == nil {
					users[shared] = map[string]bool{}
				}
				users[shared][top(file)] = true
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, shared := range slices.Sorted(maps.Keys(users)) {
		for _, part := range append([]string{"cmd"}, parts...) {
			if users[shared][part] && len(users[shared]) == 1 {
				faults = append(faults, "only "+part+" uses "+shared+", so move it there")
			}
		}
	}
	return faults
}

func TestImportsKeepThePartsApart(t *testing.T) {
	for _, fault := range faultsIn(t, os.DirFS("..")) {
		t.Error(fault)
	}
}

func TestEachKindOfWrongImportIsFound(t *testing.T) {
	for file, imported := range map[string]string{
		"sampler/xf/a.go": "reports", "reports/a.go": "rewrite/internal/loader", "internal/text/a.go": "sampler/xf",
		"test/a_test.go": "cmd/internal/cli", "cmd/pat-report/a.go": "sampler/convert", "rewrite/a.go": "internal/lonely",
	} {
		tree := fstest.MapFS{file: {Data: []byte(`package a; import _ "pat/` + imported + `"`)}}
		if faults := faultsIn(t, tree); len(faults) != 1 || !strings.Contains(faults[0], imported) {
			t.Errorf("%s imports %s, and the faults are %q", file, imported, faults)
		}
	}
}
