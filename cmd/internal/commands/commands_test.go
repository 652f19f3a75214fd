package commands

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/jobs"
	"pat/cmd/internal/pipeline"
	"pat/docs"
	"pat/reports"
)

func TestEachCommandsPageNamesItsFlagsVariablesAndChoices(t *testing.T) {
	choices := map[string][]string{"pat-build": pipeline.TraceGroups(), "pat-report": reports.Formats(), "pat-jobs": jobs.Keys()}
	for _, command := range []cli.Command{
		Build(&BuildOptions{}), Ctl(), Help(), Jobs(&JobsOptions{}), Report(&ReportOptions{}), Run(&RunOptions{}), Stack(&StackOptions{}),
	} {
		page, err := fs.ReadFile(docs.Pages, command.Name+".md")
		if err != nil {
			t.Fatal(err)
		}
		words := slices.Clone(choices[command.Name])
		for _, variable := range command.Variables {
			words = append(words, strings.TrimSuffix(variable.Name, "*"))
		}
		command.Flags.VisitAll(func(flag *pflag.Flag) {
			// The page of pat-help has those that all commands share.
			if flag.Hidden || command.Name != "pat-help" && cli.NewFlags().Lookup(flag.Name) != nil {
				return
			}
			if words = append(words, "--"+flag.Name); flag.Shorthand != "" {
				words = append(words, "-"+flag.Shorthand)
			}
		})
		for _, word := range words {
			if !strings.Contains(string(page), "`"+word) {
				t.Errorf("docs/%s.md lacks %s", command.Name, word)
			}
		}
	}
}
