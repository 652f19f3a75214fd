package docs

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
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
			t.Errorf("add a row to the table in README.md:\n| [%s](docs/%s) | What it covers |", title, name)
		}
	}
}

func TestRunningPageListsTheSettings(t *testing.T) {
	const path, start, end = "running.md", "<!-- settings -->\n", "<!-- end -->\n"
	table := "| Variable | Meaning; default |\n|---|---|\n"
	for _, setting := range sampler.Settings() {
		if setting.Help == "" {
			t.Errorf("give %s its help in sampler/runtime/settings.def", setting.Name)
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
		t.Errorf("the table in docs/%s differs from sampler/runtime/settings.def; run: go test ./docs -update", path)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	dropped := regexp.MustCompile(`[^\w -]`)
	pages, _ := fs.Glob(Pages, "*.md")
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, err := os.ReadFile(cmp.Or(match[1], page))
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(string(target), -1) {
				anchors = append(anchors, "#"+strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			if err != nil || !slices.Contains(anchors, match[2]) {
				t.Errorf("docs/%s links to %s%s, which is no file or heading", page, match[1], match[2])
			}
		}
	}
}
