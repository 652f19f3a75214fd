package table

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/experiment"
)

var (
	timeWithUnit = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *(ms|s|m|min|h)$`)
	timeUnits    = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour,
	}
)

const forever = time.Duration(math.MaxInt64 / 4)

func parseSpan(value word) (from, to time.Duration, err error) {
	first, last, found := value.cut("..")
	if !found || first.text+last.text == "" || strings.ContainsAny(value.text, `'"`) {
		return 0, 0, value.errorf("%q is not a span of time; write 140s..150s, 140s.. or ..150s", value.text)
	}
	if from, err = parseTime(first, 0); err == nil {
		to, err = parseTime(last, forever)
	}
	if err == nil && to <= from {
		err = value.errorf("%q does not end after it begins", value.text)
	}
	return from, to, err
}

func parseTime(w word, open time.Duration) (time.Duration, error) {
	if w.text == "" {
		return open, nil
	}
	match := timeWithUnit.FindStringSubmatch(strings.ToLower(w.text))
	if match == nil {
		return 0, w.errorf("%q is not a time with its unit (ms, s, m or h), such as 140s", w.text)
	}
	number, _ := strconv.ParseFloat(match[1], 64) // one too large is infinite
	return time.Duration(math.Round(min(number*float64(timeUnits[match[2]]), float64(forever/2)))), nil
}

func checkSpan(_ *Spec, _ string, value word) error {
	_, _, err := parseSpan(value)
	return err
}

// Span reads a value of -s time that Parse has taken.
func Span(value string) (from, to time.Duration) {
	from, to, _ = parseSpan(word{value, "-s", value, 0})
	return from, to
}

const cannotBeCut = "Only samples say when they fell, so -s time cannot cut this table. Leave it out to see the whole run."

// lostToSpan tells whether the table would show values that a span of time does not have.
func (p *plan) lostToSpan() bool {
	return p.code.Run.Span != nil && !slices.ContainsFunc(p.columns, func(c column) bool {
		return c.of != nil && (!c.of.fromValues() || c.of.metric == experiment.TimelineMetric)
	})
}

// spanRemark is for the title of a table whose facts a span of time leaves as they were.
func (p *plan) spanRemark() string {
	if p.code.Run.Span != nil &&
		slices.ContainsFunc(p.columns, func(c column) bool { return c.of != nil && !c.of.fromValues() }) {
		return " (of the whole run: -s time cuts only samples)"
	}
	return ""
}
