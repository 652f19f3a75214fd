package sampler

import (
	"os"
	"strings"
	"testing"
)

func TestEveryEventIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/counters.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range readTable("thread/events.def") {
		var want string
		switch last := row.fields[len(row.fields)-1]; {
		case row.kind == "EVENT":
			want = "| `" + row.fields[0] + "` | " + row.fields[1] + " | " + last + " |"
		case row.kind == "GROUP" && strings.Contains(last, ","):
			want = "| `" + row.fields[0] + "` | " + strings.ReplaceAll(last, ",", ", ") + " |"
		case row.kind == "GROUP":
			want = "`" + row.fields[0] + "`"
		}
		if !strings.Contains(string(page), want) {
			t.Errorf("docs/counters.md lacks %s", want)
		}
	}
}
