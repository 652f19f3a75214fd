package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"pat/internal/text"
)

// word is one member of an option's comma-separated list. It knows where it stands, for errors.
type word struct {
	text   string
	option string // such as "-d"
	list   string
	at     int
}

// split cuts a list at the commas that are outside brackets, quotes and /patterns/.
func split(option, list string) (words []word) {
	start, closer := 0, byte(0)
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || closer == 0 && list[i] == ',':
			if w := (word{list[start:i], option, list, start}).trimmed(); w.text != "" {
				words = append(words, w)
			}
			start = i + 1
		case list[i] == '\\' && i+1 < len(list):
			i++
		case closer != 0:
			if list[i] == closer {
				closer = 0
			}
		case list[i] == '[':
			closer = ']'
		case list[i] == '\'' || list[i] == '"' || list[i] == '/' && opensPattern.MatchString(list[max(start, i-8):i]):
			closer = list[i]
		}
	}
	return words
}

var opensPattern = regexp.MustCompile(`=\s*(!x?)?$`)

func (w word) part(from, to int) word { return word{w.text[from:to], w.option, w.list, w.at + from} }

// trimmed drops the space around a word, and the quotes that no shell has taken off.
func (w word) trimmed() word {
	w = w.part(len(w.text)-len(strings.TrimLeft(w.text, " \t")), len(w.text))
	w.text = strings.TrimSpace(w.text)
	if n := len(w.text); n >= 2 && w.text[0] == w.text[n-1] && strings.ContainsRune(`'"`, rune(w.text[0])) {
		return w.part(1, n-1)
	}
	return w
}

func (w word) cut(separator string) (before, after word, found bool) {
	at := strings.Index(w.text, separator)
	if at < 0 {
		return w, w.part(len(w.text), len(w.text)), false
	}
	return w.part(0, at).trimmed(), w.part(at+len(separator), len(w.text)).trimmed(), true
}

// errorf makes an error that points at the word.
func (w word) errorf(format string, arguments ...any) error {
	indent := utf8.RuneCountInString(text.Printable(w.option + " " + w.list[:w.at]))
	return fmt.Errorf("%s\n  %s %s\n  %s^", fmt.Sprintf(format, arguments...), w.option, w.list, strings.Repeat(" ", indent))
}

func (w word) unknown(what string, choices []string) error {
	hint := text.DidYouMean(w.text, choices)
	if hint == "" {
		hint = ";"
	}
	return w.errorf("unknown %s %q%s pat-report %s -h lists them", what, w.text, hint, w.option)
}

func (w word) number() (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSuffix(w.text, "%"), 64)
	if err != nil || number < 0 || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, w.errorf("%q must be a number, 0 or more, such as 0.95", w.text)
	}
	return number, nil
}

func firstWord(words string) string {
	first, _, _ := strings.Cut(words, " ")
	return first
}

func hasWord(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

// find looks a name up among the names of some choices, and returns all those too. Letter case
// matters only where it must, as between Lm and LM.
func find[T any](choices []*T, names func(*T) string, name string) (found *T, all []string) {
	var alike []*T
	for _, choice := range choices {
		for candidate := range strings.FieldsSeq(names(choice)) {
			if all = append(all, candidate); candidate == name {
				found = choice
			} else if strings.EqualFold(candidate, name) {
				alike = append(alike, choice)
			}
		}
	}
	if found == nil && len(alike) == 1 {
		found = alike[0]
	}
	return found, all
}

func findItem(name string) (*item, []string) {
	return find(items, func(i *item) string { return i.names }, name)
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

// selector picks among the rows of a level. It never changes a number.
type selector struct {
	source  string // as typed; empty for all rows
	hidden  bool
	name    string
	pattern *regexp.Regexp
	negated bool
	most    int // the rows to keep from the top, the middle and the bottom
	median  int
	least   int
}

func (s selector) picks() bool { return s.most+s.median+s.least > 0 }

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

var pickWord = regexp.MustCompile(`^(?i)(max|min)([1-9]\d{0,8})?$`)

func parseSelector(w word) (s selector, err error) {
	s.source = w.text
	body := w.text
	if strings.HasPrefix(body, "!") {
		s.negated, body = true, body[1:]
		if strings.HasPrefix(body, "x/") {
			body = body[1:]
		}
	}
	switch upper := strings.ToUpper(w.text); {
	case upper == "ALL" || upper == "":
		s.source = ""
	case upper == "HIDE":
		s.source, s.hidden = upper, true
	case upper[0] == '[':
		if !strings.HasSuffix(upper, "]") {
			return s, w.errorf("%q lacks its closing ]", w.text)
		}
		return s, s.parsePicks(w.part(1, len(w.text)-1))
	case strings.HasPrefix(body, "/") && len(body) > 1 && strings.HasSuffix(body, "/"):
		if s.pattern, err = regexp.Compile(body[1 : len(body)-1]); err != nil {
			return s, w.errorf("%v", err)
		}
	case strings.HasPrefix(body, "/"):
		return s, w.errorf("%q lacks its closing /; to match a path, write a pattern such as /name$/", w.text)
	default:
		s.name = body
	}
	return s, nil
}

func (s *selector) parsePicks(list word) error {
	for more := true; more; {
		var pick word
		pick, list, more = list.cut(",")
		match := pickWord.FindStringSubmatch(pick.text)
		switch lower := strings.ToLower(pick.text); {
		case lower == "mmm":
			s.most, s.median, s.least = max(s.most, 1), 1, max(s.least, 1)
		case lower == "median" || lower == "med":
			s.median = 1
		case match == nil:
			return pick.errorf("unknown selector %q%s Write [mmm], or a list of max, median, min, maxN and minN", pick.text,
				orStop(text.DidYouMean(pick.text, []string{"mmm", "max", "min", "median"})))
		default:
			count, _ := strconv.Atoi(match[2])
			if strings.HasPrefix(lower, "max") {
				s.most = max(count, 1)
			} else {
				s.least = max(count, 1)
			}
		}
	}
	return nil
}

// orStop ends a sentence with a hint, or with a full stop when there is none.
func orStop(hint string) string {
	if hint == "" {
		return "."
	}
	return hint
}

// matches tells whether the name or the pattern, negation aside, fits a row.
func (s selector) matches(r *row) bool {
	if s.pattern != nil {
		return s.pattern.MatchString(r.label) || r.division.place != nil && r.remark != "" && s.pattern.MatchString(r.remark)
	}
	return strings.EqualFold(s.name, r.label) || strings.HasSuffix(r.label, "/"+s.name) ||
		s.name == strconv.Itoa(int(r.order)) && strings.HasSuffix(r.label, "."+s.name) || r.division.place != nil &&
		s.name == r.remark
}
