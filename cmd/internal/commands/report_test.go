package commands

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"pat/reports"
)

func TestReportPageNamesEveryFlagAndFormat(t *testing.T) {
	page, err := os.ReadFile("../../../docs/pat-report.md")
	if err != nil {
		t.Fatal(err)
	}
	words := reports.Formats()
	Report(&ReportOptions{}).Flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			words = append(words, "--"+flag.Name)
		}
	})
	for _, word := range words {
		if !strings.Contains(string(page), "`"+word+"`") {
			t.Errorf("docs/pat-report.md does not describe %s", word)
		}
	}
}
