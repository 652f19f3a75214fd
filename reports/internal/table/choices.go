package table

import (
	"fmt"
	"strings"
)

// Choices is a list of words that an option takes. It is the one source of the -h listings and of docs/tables.md.
type Choices struct {
	Option string
	Title  string
	Rows   []Choice
}

// Choice is a word, its meaning and, for a preset, its options.
type Choice struct{ Name, About, Options string }

// AllChoices lists the grammar.
func AllChoices() []Choices {
	reports, columns, shapes := Choices{"-O", "Reports", nil}, Choices{"-d", "Columns", nil},
		Choices{"-d", "Forms of a column", nil}
	levels, settings := Choices{"-b", "Levels", nil}, Choices{"-s", "Keys", nil}
	list := func(names string) string { return strings.ReplaceAll(names, " ", ", ") }
	for _, p := range presets {
		if p.parts != "" {
			reports.Rows = append(reports.Rows, Choice{list(p.names), "The tables " + list(p.parts), ""})
			continue
		}
		about := p.title
		if p.also != "" {
			about += "; then " + p.also
		}
		reports.Rows = append(reports.Rows, Choice{list(p.names), about, MustParse(p.columns, p.levels, p.settings).Options()})
	}
	for _, p := range analyses {
		reports.Rows = append(reports.Rows, Choice{list(p.names), p.title, ""})
	}
	for _, i := range allItems() {
		about := strings.TrimPrefix(i.heading+": "+i.about, ": ")
		if i.sampled != "" {
			about += fmt.Sprintf("; %s in a sampling run", i.sampled)
		}
		columns.Rows = append(columns.Rows, Choice{Name: list(i.names), About: about})
	}
	for _, f := range forms {
		shapes.Rows = append(shapes.Rows, Choice{Name: f.pattern, About: f.about})
	}
	shapes.Rows = append(shapes.Rows, Choice{Name: "x@0.95", About: "keep only the rows above a number; any form takes it"},
		Choice{Name: "x@", About: "keep only the rows above zero, even with -T"})
	for _, d := range divisions {
		levels.Rows = append(levels.Rows, Choice{Name: list(d.names), About: d.about})
	}
	for _, k := range keys {
		settings.Rows = append(settings.Rows, Choice{Name: k.name + "=" + k.values, About: k.about})
	}
	return []Choices{reports, columns, shapes, levels, selectors, settings}
}

var selectors = Choices{"-b", "Selectors of a level", []Choice{
	{Name: "=ALL", About: "every row; the default"},
	{Name: "=HIDE", About: "no rows; for pe, th and pe.th it still says what imbalance is taken over"},
	{Name: "=[mmm]", About: "the rows with the maximum, the median and the minimum of the first column"},
	{Name: "=[max,min]", About: "any list of max, median, min, maxN and minN, such as [max10]"},
	{Name: "=MPI", About: "the row of that name or number; =!MPI takes the others"},
	{Name: "=/re/", About: "the rows that match a regular expression"},
	{Name: "=!x/re/", About: "the rows that do not"},
}}
