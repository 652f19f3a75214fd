package commands

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
	"pat/docs"
	"pat/reports"
	"pat/reports/jobs"
)

func TestEachCommandsPageNamesItsVariablesAndChoices(t *testing.T) {
	choices := map[string][]string{"pat-build": driver.TraceGroups(), "pat-report": reports.Formats(), "pat-jobs": jobs.Keys()}
	commands := []cli.Command{Build(&BuildOptions{}), Jobs(&JobsOptions{}), Report(&ReportOptions{}), Run(&RunOptions{})}
	for _, command := range commands {
		page, err := fs.ReadFile(docs.Pages, command.Name+".md")
		if err != nil {
			t.Fatal(err)
		}
		words := slices.Clone(choices[command.Name])
		for _, variable := range command.Variables {
			words = append(words, strings.TrimSuffix(variable.Name, "*"))
		}
		for _, word := range words {
			if !strings.Contains(string(page), "`"+word) {
				t.Errorf("docs/%s.md lacks %s", command.Name, word)
			}
		}
	}
}
