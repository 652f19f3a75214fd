package native

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pat/internal/arch"
	"pat/internal/testkit"
)

// layers are the runtime's folders, lowest first. Each uses only itself and those before it.
var layers = strings.Fields("tables base store unwind job thread control callpath device trace sample wrap signal process entry lib")

// upwardReferences lists the includes and the symbols that break that order, in a folder that has been compiled.
func upwardReferences(t *testing.T, folder string) (faults []string) {
	t.Helper()
	height := func(file string) int {
		layer, _, _ := strings.Cut(file, "/")
		if !slices.Contains(layers, layer) {
			t.Errorf("%s is in no layer", file)
		}
		return slices.Index(layers, layer)
	}
	ofCPU := regexp.MustCompile(`^cpu/\w+/`)
	check := func(file, how, other string) {
		file, other = ofCPU.ReplaceAllString(file, ""), ofCPU.ReplaceAllString(other, "")
		isOfAnotherLibrary := strings.HasPrefix(other, "lib/") && path.Dir(other) != path.Dir(file)
		if height(other) > height(file) || isOfAnotherLibrary {
			faults = append(faults, fmt.Sprintf("%s %s %s, which is not below it", file, how, other))
		}
	}
	include := regexp.MustCompile(`(?m)^\s*#\s*include\s*"(.*)"`)
	definers, uses := map[string]string{}, [][2]string{}
	tree := os.DirFS(folder)
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(file) == ".so" {
			return err
		}
		source, isObject := strings.CutSuffix(file, ".o")
		if !isObject {
			text, err := fs.ReadFile(tree, file)
			for _, match := range include.FindAllStringSubmatch(string(text), -1) {
				included := match[1]
				if beside := path.Join(path.Dir(file), included); exists(tree, beside) {
					included = beside
				}
				check(file, "includes", included)
			}
			return err
		}
		object, err := elf.Open(path.Join(folder, file))
		if err != nil {
			return err
		}
		defer object.Close()
		symbols, err := object.Symbols()
		for _, symbol := range symbols {
			if symbol.Section == elf.SHN_UNDEF {
				uses = append(uses, [2]string{source, symbol.Name})
			} else if elf.ST_BIND(symbol.Info) != elf.STB_LOCAL && !strings.HasPrefix(file, "lib/") {
				// The linker sees to it that nothing needs a symbol of another library's.
				definers[symbol.Name] = source
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, use := range uses {
		if definer, isOwn := definers[use[1]]; isOwn {
			check(use[0], "uses "+use[1]+" of", definer)
		}
	}
	return faults
}

func exists(tree fs.FS, file string) bool {
	_, err := fs.Stat(tree, file)
	return err == nil
}

func TestAnUpwardReferenceIsFound(t *testing.T) {
	compiler, folder := testkit.Compiler(t), t.TempDir()
	source := fstest.MapFS{}
	for file, text := range map[string]string{
		"base/a.c":    "int high(void); int low(void) { return high(); }",
		"store/b.c":   "#include \"../job/c.h\"\nint b;",
		"job/c.h":     "int low(void);",
		"job/c.c":     "#include \"job/c.h\"\nint high(void) { return low(); }",
		"lib/one/d.h": "",
		"lib/one/d.c": "#include \"d.h\"\n#include \"job/c.h\"\nint d;",
		"lib/two/e.c": "#include \"lib/one/d.h\"\nint e;",
	} {
		source[file] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(folder, source); err != nil {
		t.Fatal(err)
	}
	if _, err := Compile(t.Context(), folder, arch.Host, compiler); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"lib/two/e.c includes lib/one/d.h, which is not below it",
		"store/b.c includes job/c.h, which is not below it",
		"base/a.c uses high of job/c.c, which is not below it",
	}
	if got := upwardReferences(t, folder); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}
