package sampler

import (
	"regexp"
	"strings"
)

// row is a line such as KIND(a, "b") of a table that the runtime includes as C.
type row struct {
	kind   string
	fields []string
}

func readTable(name string) []row {
	table, err := embedded.ReadFile("runtime/" + name)
	if err != nil {
		panic(err)
	}
	field := regexp.MustCompile(`"[^"]*"|\w+`)
	var rows []row
	for line := range strings.Lines(string(table)) {
		if strings.HasPrefix(line, "//") {
			continue
		}
		words := field.FindAllString(line, -1)
		for i := range words {
			words[i] = strings.Trim(words[i], `"`)
		}
		if len(words) > 0 {
			rows = append(rows, row{words[0], words[1:]})
		}
	}
	return rows
}
