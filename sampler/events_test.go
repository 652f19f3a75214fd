package sampler

import (
	"os"
	"strings"
	"testing"

	"pat/internal/tables"
)

func TestEveryEventIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/counters.md")
	if err != nil {
		t.Fatal(err)
	}
	table, err := embedded.ReadFile("runtime/thread/events.def")
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for _, row := range tables.RowsIn(string(table), "EVENT") {
		wanted = append(wanted, "| `"+row[0]+"` | "+row[1]+" | "+row[len(row)-1]+" |")
	}
	for _, row := range tables.RowsIn(string(table), "GROUP") {
		if events := row[len(row)-1]; strings.Contains(events, ",") {
			wanted = append(wanted, "| `"+row[0]+"` | "+strings.ReplaceAll(events, ",", ", ")+" |")
		} else {
			wanted = append(wanted, "`"+row[0]+"`")
		}
	}
	for _, want := range wanted {
		if !strings.Contains(string(page), want) {
			t.Errorf("docs/counters.md lacks %s", want)
		}
	}
}
