package table

import (
	"cmp"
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
	hint := cmp.Or(text.DidYouMean(w.text, choices), ";")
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
