package docs

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pat/sampler"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the pages")

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestEveryPageHasATitleAndARowInTheReadme(t *testing.T) {
	readme := read(t, "../README.md")
	names, _ := fs.Glob(Pages, "*.md")
	for _, name := range names {
		firstLine, _, _ := strings.Cut(read(t, name), "\n")
		title, hasTitle := strings.CutPrefix(firstLine, "# ")
		if !hasTitle {
			t.Errorf("docs/%s must start with a line `# Title`, by which pat-help lists it", name)
		}
		if !strings.Contains(readme, "](docs/"+name+") | ") {
			t.Errorf("add a row to a table in README.md:\n| [%s](docs/%s) | What it covers |", title, name)
		}
	}
}

func TestRunningPageListsTheSettings(t *testing.T) {
	const path, start, end = "running.md", "<!-- settings -->\n", "<!-- end -->\n"
	table := "| Variable | Meaning; default |\n|---|---|\n"
	for _, setting := range sampler.Settings() {
		if setting.Help == "" {
			t.Errorf("give %s its help in internal/tables/settings.def", setting.Name)
		}
		table += fmt.Sprintf("| `%s` | %s |\n", setting.Name, strings.ReplaceAll(setting.Help, "|", `\|`))
	}
	before, rest, _ := strings.Cut(read(t, path), start)
	old, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Fatalf("docs/%s has lost the marks %q and %q", path, start, end)
	case *update:
		if err := os.WriteFile(path, []byte(before+start+table+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case old != table:
		t.Errorf("the table in docs/%s differs from internal/tables/settings.def; run: go test ./docs -update", path)
	}
}

// written lists the pages and the README, as paths from here.
func written() []string {
	pages, _ := fs.Glob(Pages, "*.md")
	return append(pages, "../README.md")
}

func TestLinksAndImagesLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`(!?)\[[^]]*\]\(([^)#]*)(#[^)]*)?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	dropped := regexp.MustCompile(`[^\w -]`)
	for _, page := range written() {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			isImage, path, anchor := match[1] != "", match[2], match[3]
			if strings.HasPrefix(path, "https://") && !isImage {
				continue
			}
			target, err := os.ReadFile(filepath.Join(filepath.Dir(page), cmp.Or(path, filepath.Base(page))))
			if err == nil && isImage {
				_, err = png.Decode(bytes.NewReader(target))
			}
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(string(target), -1) {
				anchors = append(anchors, "#"+strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			if err != nil || !slices.Contains(anchors, anchor) {
				t.Errorf("%s links to %s%s, which is no file, heading or PNG image", page, path, anchor)
			}
		}
	}
}

func TestArchitectureNamesEveryInternalPackage(t *testing.T) {
	page := read(t, "architecture.md")
	for _, pattern := range []string{"../internal/*", "../*/internal/*"} {
		folders, _ := filepath.Glob(pattern)
		for _, folder := range folders {
			if name := strings.TrimPrefix(folder, "../"); !strings.Contains(page, "`"+name+"`") {
				t.Errorf("add `%s` to the packages in docs/architecture.md", name)
			}
		}
	}
}

func TestSourcePathsExist(t *testing.T) {
	path := regexp.MustCompile("`((?:\\.ci|bench|cmd|docs|examples|internal|reports|rewrite|sampler|test)/[a-z\\d_./*-]*)`")
	for _, page := range written() {
		for _, match := range path.FindAllStringSubmatch(read(t, page), -1) {
			if found, _ := filepath.Glob(filepath.Join("..", match[1])); len(found) == 0 {
				t.Errorf("%s names %s, which is not in the source", page, match[1])
			}
		}
	}
}
