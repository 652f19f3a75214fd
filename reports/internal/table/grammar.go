package table

import (
	"fmt"
	"slices"
	"strings"

	"pat/internal/text"
)

func findItem(name string) (*item, []string) {
	return find(allItems(), func(i *item) string { return i.names }, name)
}

func findDivision(name string) (*division, []string) {
	return find(divisions, func(d *division) string { return d.names }, name)
}

// maxColumns is far more than fits a screen, and bounds the memory of a row.
const maxColumns = 256

func (s *Spec) parseColumns(list string) error {
	words := split("-d", list)
	if len(words) > maxColumns {
		return fmt.Errorf("-d names %d columns; give at most %d", len(words), maxColumns)
	}
	for _, w := range words {
		name, threshold, limited := w.cut("@")
		c := column{limited: limited}
		var bare word
		c.form, bare = parseForm(name)
		if slices.Contains(unusedItems, bare.text) {
			s.warnUnused("the column " + bare.text)
			continue
		}
		var names []string
		if c.item, names = findItem(bare.text); c.item == nil {
			for _, f := range forms[1:] {
				names = append(names, fill(f.pattern, "ti"), fill(f.pattern, "sa"))
			}
			return bare.unknown("column", names)
		}
		if !c.plain() && c.family == nil && c.form != plainForm || c.text != nil && limited {
			return w.errorf("%s is not a sum, so it has no form %s; write %s", bare.text, w.text, bare.text)
		}
		if threshold.text != "" {
			var err error
			if c.threshold, err = threshold.number(); err != nil {
				return err
			}
		}
		s.columns = append(s.columns, c)
	}
	if !slices.ContainsFunc(s.columns, func(c column) bool { return c.text == nil }) {
		return fmt.Errorf("-d %s names no column of numbers; add one, such as ti; pat-report -d -h lists them", text.Quote(list))
	}
	return nil
}

// parseForm takes "imb_ti%" apart. Of the forms that fit, the last is the longest.
func parseForm(name word) (found *form, bare word) {
	for _, f := range forms {
		at := strings.LastIndex(f.pattern, "x")
		prefix, suffix := f.pattern[:at], f.pattern[at+1:]
		if end := len(name.text) - len(suffix); end >= at && strings.EqualFold(name.text[:at], prefix) &&
			name.text[end:] == suffix {
			found, bare = f, name.part(at, end)
		}
	}
	return found, bare
}

// level is an item of -b.
type level struct {
	*division
	selector
}

func (s *Spec) parseLevels(list string) error {
	for _, w := range split("-b", list) {
		name, choice, _ := w.cut("=")
		d, names := findDivision(name.text)
		if d == nil {
			return name.unknown("level", names)
		}
		for _, l := range s.levels {
			if l.division == d || l.byPE() && d.byPE() || l.byThread() && d.byThread() {
				return name.errorf("%s divides the rows as %s has already; leave one out", name.text, l.key())
			}
		}
		selector, err := parseSelector(choice)
		if err != nil {
			return err
		}
		if d.key() == "to" {
			s.hideTotal = selector.hidden
		} else {
			s.levels = append(s.levels, level{d, selector})
		}
	}
	return nil
}
