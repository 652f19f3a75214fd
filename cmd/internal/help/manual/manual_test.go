package manual

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"

	"pat/docs"
)

var pages = fstest.MapFS{
	"apples.md": page("# Growing apples", "Set `PAT_RT_RAIN=1`, or `PAT_SUN`. See [the options](pat-report.md#options).",
		"## When to pick", "In autumn.", "### Ladders", "| Name | Meaning |\n|---|---|\n| `-O cider` | Pressed in autumn |"),
	"pat-report.md": page("# pat-report", "```\n# no heading\npat-report run    # a comment\n```", "## Options",
		"| Option | Long | Meaning |\n|---|---|---|\n| `-T f` | `--top` | Big |\n"+
			"| `-t` | | Small, unlike `-T` |\n| `-O name` | | One |",
		"## Output (-o)", "| Name | Meaning |\n|---|---|\n| `callers, ca` | Who calls |\n| `PAT_RT_RAIN` | Wet |"),
	"pat-run.md": page("# pat-run", "## Options",
		"| Option | Meaning |\n|---|---|\n| `-t` | Trace |\n| `growing` | Up |\n| `to` | Where |"),
	"running.md": page("# Running"),
}

func page(blocks ...string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(strings.Join(blocks, "\n\n") + "\n")}
}

func must(top *Topic, err error) *Topic {
	if err != nil {
		panic(err)
	}
	return top
}

func describe(found Found) string {
	var parts []string
	for _, entry := range found.Entries {
		parts = append(parts, "["+strings.Fields(plainText(entry.node, entry.Topic.source))[0]+" in "+entry.Topic.Path()+"]")
	}
	for _, topic := range found.Topics {
		parts = append(parts, topic.Path())
	}
	return strings.Join(parts, ", ")
}

func TestFind(t *testing.T) {
	top := must(Load(pages))
	for _, c := range []struct{ from, words, want string }{
		{"", "report options", "report options"},
		{"", "PAT_REPORT Opt", "report options"},
		{"", "run", "run"},
		{"", "ru", "run, running"},
		{"", "report o", "report options, report output"},
		{"", "report 2", "report output"},
		{"", "apples when to pick lad", "apples when-to-pick ladders"},
		{"", "pick", "apples when-to-pick"},
		{"", "options", "run options, report options"},
		{"report output", "options", "report options"},
		{"report output", "app", "apples"},
		{"", "-t", "[-t in run options], [-t in report options]"},
		{"run options", "-t", "[-t in run options]"},
		{"", "report -T", "[-T in report options]"},
		{"", "--top=3", "[-T in report options]"},
		{"", "-O", "[-O in report options]"},
		{"", "report -O ca", "[callers, in report output]"},
		{"", "cider", "[-O in apples when-to-pick ladders]"},
		{"", "growing", "[growing in run options], apples"},
		{"apples", "to", "apples when-to-pick"},
		{"", "call", "[callers, in report output]"},
		{"apples", "PAT_RT_RAIN", "[PAT_RT_RAIN in report output], apples"},
		{"", "rain", "[PAT_RT_RAIN in report output], apples"},
		{"", "PAT_SUN", "[Set in apples]"},
		{"", "no heading", ""},
		{"", "report ladders", ""},
		{"", "report 3", ""},
		{"", "%", ""},
	} {
		from := top.Find(strings.Fields(c.from)).Topics[0]
		if got := describe(from.Find(strings.Fields(c.words))); got != c.want {
			t.Errorf("from %q, %q finds %q, want %q", c.from, c.words, got, c.want)
		}
	}
}

func TestComplete(t *testing.T) {
	top := must(Load(pages))
	for line, want := range map[string]string{
		"ru": "run running", "report ": "options output", "report --": "--top", "PAT_RT": "PAT_RT_RAIN", "nothing ": "",
	} {
		at := strings.LastIndex(line, " ") + 1
		if got := strings.Join(top.Complete(strings.Fields(line[:at]), line[at:]), " "); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

func TestSearchNeedsAllWordsAndPutsTitlesFirst(t *testing.T) {
	top := must(Load(pages))
	for words, want := range map[string]string{
		"AUTUMN pressed": "ladders", "options": "options options apples", "autumn wet": "", " ": "",
	} {
		var got []string
		for _, hit := range top.Search([]string{words}) {
			got = append(got, hit.Topic.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q finds %q, want %q", words, got, want)
		}
	}
}

func TestLayout(t *testing.T) {
	top := must(Load(pages))
	for _, c := range []struct {
		topic string
		width int
		want  string
	}{
		{"apples", 80, "Set `PAT_RT_RAIN=1`, or `PAT_SUN`. See the options (see report options)."},
		{"report", 40, "    # no heading\n    pat-report run    # a comment"},
		{"report", 30, "    # no heading\n    # a comment\n    pat-report run"},
		{"report output", 30, "Name           Meaning\n-------------  ---------\n`callers, ca`  Who calls\n`PAT_RT_RAIN`  Wet"},
		{"report output", 20, "`callers, ca`\n    Who calls\n`PAT_RT_RAIN`\n    Wet"},
	} {
		lines := Layout{Width: c.width}.Topic(top.Find(strings.Fields(c.topic)).Topics[0])
		if got := strings.Join(lines[3:], "\n"); got != c.want {
			t.Errorf("%s in %d columns:\n%s\nwant:\n%s", c.topic, c.width, got, c.want)
		}
	}
}

func TestAPageNeedsATitle(t *testing.T) {
	if _, err := Load(fstest.MapFS{"empty.md": page()}); err == nil || !strings.Contains(err.Error(), "empty.md") {
		t.Errorf("got %v", err)
	}
}

func TestPagesComeInTheOrderOfTheReadme(t *testing.T) {
	readme, err := os.ReadFile("../../../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, row := range regexp.MustCompile(`(?m)^\| \[.*?\]\(docs/(.*?)\)`).FindAllSubmatch(readme, -1) {
		want = append(want, pageName(string(row[1])))
	}
	if got := names(must(Load(docs.Pages)).Children); !slices.Equal(got, want) {
		t.Errorf("readingOrder gives\n%v\nand README.md\n%v", got, want)
	}
}

func TestEachTopicOfTheManualIsFoundByItsPath(t *testing.T) {
	top := must(Load(docs.Pages))
	for _, topic := range top.All() {
		if found := top.Find(strings.Fields(topic.Path())); !slices.Equal(found.Topics, []*Topic{topic}) {
			t.Errorf("`pat-help %s` finds %q; give the page or heading %q a name of its own", topic.Path(), describe(found), topic.Title)
		}
	}
}

func TestTheManualFitsEachWidthAndLosesNoWord(t *testing.T) {
	styles, word := regexp.MustCompile("\x1b\\[\\d*m"), regexp.MustCompile(`[A-Za-z]{4,}`)
	for _, topic := range must(Load(docs.Pages)).All() {
		for _, layout := range []Layout{{40, false}, {60, true}, {80, false}, {120, true}} {
			for _, block := range topic.blocks {
				shown := styles.ReplaceAllString(strings.Join(layout.block(block, topic), "\n"), "")
				hasCode := false
				visit(block, func(node ast.Node) { hasCode = hasCode || node.IsRaw() })
				for line := range strings.SplitSeq(shown, "\n") {
					if !hasCode && utf8.RuneCountInString(line) > layout.Width && len(strings.Fields(line)) > 2 {
						t.Errorf("%s, in %d columns: %q", topic.Path(), layout.Width, line)
					}
				}
				// A table of two columns may go without its heading.
				for i, part := range children(block) {
					for _, want := range word.FindAllString(plainText(part, topic.source), -1) {
						if !strings.Contains(shown, want) && (i > 0 || block.Kind().String() != "Table") {
							t.Errorf("%s, in %d columns, loses %q", topic.Path(), layout.Width, want)
						}
					}
				}
			}
		}
	}
}
