package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/reports/internal/advice"
	"pat/reports/internal/fixture"
	"pat/reports/internal/table"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// checkEnd regenerates a page from a heading on.
func checkEnd(t *testing.T, name, end string) {
	t.Helper()
	heading, _, _ := strings.Cut(end[1:], "\n")
	start, _, _ := strings.Cut(readDoc(t, name), "\n"+heading+"\n")
	checkFile(t, "../docs/"+name, start+end)
}

func TestTablesPage(t *testing.T) {
	var page strings.Builder
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, choices := range table.AllChoices() {
		fmt.Fprintf(&page, "\n## %s (%s)\n\n", choices.Title, choices.Option)
		if choices.Option == "-O" {
			page.WriteString("| Name | Title | Options |\n|---|---|---|\n")
		} else {
			page.WriteString("| Name | Meaning |\n|---|---|\n")
		}
		for _, choice := range choices.Rows {
			fmt.Fprintf(&page, "| `%s` | %s |", cell(choice.Name), cell(choice.About))
			if choices.Option == "-O" {
				page.WriteString(strings.Replace(" `"+cell(choice.Options)+"` |", "`` ", "", 1))
			}
			page.WriteString("\n")
		}
	}
	checkEnd(t, "tables.md", page.String())
}

func TestNumbersPageListsTheLibraries(t *testing.T) {
	page := "\n## The list of system libraries\n\n| Group | Names |\n|---|---|\n"
	for _, libraries := range experiment.SystemLibraries {
		page += fmt.Sprintf("| %s | `%s` |\n", libraries.Group, strings.Join(libraries.Patterns, " "))
	}
	checkEnd(t, "numbers.md", page)
}

func TestAdvicePageListsTheRules(t *testing.T) {
	page := "\n## The rules\n\nThe fourth column is the least share of the run that a finding must save.\n\n" +
		"| Rule | Raised when | Saving | From | Evidence |\n|---|---|---|---|---|\n"
	for _, rule := range advice.Rules() {
		if _, err := New(Options{Tables: []Table{{Report: rule.Table}}}); err != nil {
			t.Errorf("the rule %s names the table %s, which does not exist", rule.Kind, rule.Table)
		}
		row := fmt.Sprintf("| `%s` | %s | %s | %s | `-O %s` |\n", rule.Kind, rule.When, rule.Saving, rule.Least, rule.Table)
		page += strings.Replace(row, "`-O `", "", 1)
	}
	checkEnd(t, "advice.md", page)
}

func TestJSONPageNamesEveryField(t *testing.T) {
	e := fixture.Traced()
	e.Notes = []experiment.Note{{Kind: experiment.MissingRank, PEs: []int{1}}}
	page := readDoc(t, "json.md")
	var check func(value any)
	check = func(value any) {
		list, _ := value.([]any)
		for _, member := range list {
			check(member)
		}
		object, _ := value.(map[string]any)
		for key, member := range object {
			if !strings.Contains(page, "`"+key+"`") {
				t.Fatalf("docs/json.md does not describe %q", key)
			}
			if key == "unit" && !strings.Contains(page, fmt.Sprintf("`%s`", member)) {
				t.Errorf("docs/json.md does not list the unit %s", member)
			}
			if key != "exit_status" {
				check(member)
			}
		}
	}
	var compared, scaled strings.Builder
	one, four := sampledRun("a", 1, map[string]int64{"f": 1200}), sampledRun("b", 4, map[string]int64{"f": 400})
	if err := errors.Join(mustNew(t, "-f json").Compare(t.Context(), &compared, named(e, "a"), named(e, "b")),
		mustNew(t, "-f json").Scaling(t.Context(), &scaled, one, four)); err != nil {
		t.Fatal(err)
	}
	outputs := []string{compared.String(), scaled.String(), report(t, e, "-f json -s pe=ALL"),
		report(t, oddlyNamed(), "-f json -O source"), report(t, limitedWithText(), "-f json -O source -s instructions=yes"),
		report(t, fixture.Limited(), "-f json -O limits"), report(t, fixture.Limited(), "-f json -O mem_bw")}
	for _, name := range []string{"ct", "hwpc", "phases", "mpi_rank_order"} {
		outputs = append(outputs, report(t, fixture.Sampled(), "-f json -O "+name))
	}
	for _, output := range outputs {
		var whole any
		if err := json.Unmarshal([]byte(output), &whole); err != nil {
			t.Fatal(err)
		}
		check(whole)
	}
}
