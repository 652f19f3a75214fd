package table

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pat/internal/text"
)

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
				cmp.Or(text.DidYouMean(pick.text, []string{"mmm", "max", "min", "median"}), "."))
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

// matches tells whether the name or the pattern, negation aside, fits a row.
func (s selector) matches(r *row) bool {
	if s.pattern != nil {
		return s.pattern.MatchString(r.label) || r.division.location != nil && r.remark != "" && s.pattern.MatchString(r.remark)
	}
	return strings.EqualFold(s.name, r.label) || strings.HasSuffix(r.label, "/"+s.name) ||
		s.name == strconv.Itoa(int(r.order)) && strings.HasSuffix(r.label, "."+s.name) || r.division.location != nil &&
		s.name == r.remark
}

// passes applies a name or a pattern. In a chain, the rows that lead to a match pass too.
func (r *row) passes(s selector) bool {
	if s.negated || s.matches(r) {
		return s.negated != s.matches(r)
	}
	return slices.ContainsFunc(r.children, func(child *row) bool { return child.level == r.level && child.passes(s) })
}

func pick[Row any](s selector, sorted []Row) (picked []Row) {
	for i, r := range sorted {
		if i < s.most || i >= len(sorted)-s.least || s.median > 0 && i == len(sorted)/2 {
			picked = append(picked, r)
		}
	}
	return picked
}
