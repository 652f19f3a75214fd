package jobs

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/text"
)

// Request is what the user asked for, as typed.
type Request struct {
	Users, Accounts, Programs, Jobs []string
	Since, Until                    string
	By                              []string
	List                            bool
	Top                             int // the most rows of a table; 0 for all
	Progress                        func(step string, done, total int)
}

// Query is a request that has been checked.
type Query struct {
	Request
	since, until time.Time // until is the first instant that is left out
	keys         []key
}

// key is a way to group steps.
type key struct {
	name, heading string
	of            func(*Step) string
	isOrdered     bool // its groups go by their names, and not by their size
}

var keys = []key{
	{"user", "User", func(s *Step) string { return s.user }, false},
	{"account", "Account", func(s *Step) string { return s.Account }, false},
	{"program", "Program", func(s *Step) string { return s.Program }, false},
	{"partition", "Partition", func(s *Step) string { return s.Partition }, false},
	{"ending", "Ending", func(s *Step) string { return s.Ending }, false},
	{"size", "Cores", sizeClass, true},
	{"date", "Date", date, true},
	{"week", "Week of", func(s *Step) string { return monday(s.Start).Format(time.DateOnly) }, true},
	{"month", "Month", func(s *Step) string { return s.Start.UTC().Format("2006-01") }, true},
}

const day, week = 24 * time.Hour, 7 * 24 * time.Hour

func date(s *Step) string { return s.Start.UTC().Format(time.DateOnly) }

// monday relies on Go's time starting on one.
func monday(t time.Time) time.Time { return t.UTC().Truncate(week) }

func sizeClass(s *Step) string {
	if s.Cores == 1 {
		return "1"
	}
	most := 4
	for most < s.Cores {
		most *= 4
	}
	return fmt.Sprintf("%d-%d", most/4+1, most)
}

// Keys lists what steps can be grouped by.
func Keys() (names []string) {
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

func keyNamed(name string) key { return keys[slices.Index(Keys(), name)] }

// NewQuery checks a request. Ages, such as 7d, count back from now.
func NewQuery(request Request, now time.Time) (q *Query, err error) {
	q = &Query{Request: request, until: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	for _, list := range []*[]string{&q.Users, &q.Accounts, &q.Programs, &q.Jobs, &q.By} {
		*list = slices.Clone(*list)
		for i, word := range *list {
			(*list)[i] = strings.TrimSpace(word)
			if _, err := path.Match(word, ""); err != nil {
				return nil, fmt.Errorf(`%s is not a valid pattern; put \ before a [ that stands for itself`, text.Quote(word))
			}
		}
		*list = slices.DeleteFunc(*list, func(word string) bool { return word == "" })
	}
	for _, name := range q.By {
		if name = strings.ToLower(name); !slices.Contains(Keys(), name) {
			return nil, fmt.Errorf("--by is %q, and takes %s%s", name, strings.Join(Keys(), ", "), text.DidYouMean(name, Keys()))
		}
		if !slices.ContainsFunc(q.keys, func(k key) bool { return k.name == name }) {
			q.keys = append(q.keys, keyNamed(name))
		}
	}
	if q.Since != "" {
		if q.since, err = parseDay("--since", q.Since, now); err != nil {
			return nil, err
		}
	}
	if q.Until != "" {
		if q.until, err = parseDay("--until", q.Until, now); err != nil {
			return nil, err
		}
		q.until = q.until.Add(day)
	}
	switch {
	case !q.since.Before(q.until):
		return nil, fmt.Errorf("--since %s is after --until %s; swap them", q.Since, q.Until)
	case q.List && len(q.keys) > 0:
		return nil, errors.New("give --list or --by, not both")
	case q.Top < 0:
		return nil, fmt.Errorf("--top %d is negative; give a number of rows, or 0 for all", q.Top)
	}
	return q, nil
}

func parseDay(flag, value string, now time.Time) (time.Time, error) {
	word := strings.ToLower(strings.TrimSpace(value))
	for suffix, unit := range map[string]time.Duration{"d": day, "w": week} {
		if count, err := strconv.ParseUint(strings.TrimSuffix(word, suffix), 10, 13); err == nil && strings.HasSuffix(word, suffix) {
			return now.UTC().Truncate(day).Add(-time.Duration(count) * unit), nil
		}
	}
	date, err := time.Parse("2006-1-2", word)
	if err != nil {
		return date, fmt.Errorf("%s %s is not a day; give one as 2026-03-31, or as an age such as 7d or 4w", flag, text.Quote(value))
	}
	return date, nil
}

func matches(patterns []string, names ...string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			isMatch, _ := path.Match(pattern, name) // NewQuery has checked it
			return isMatch || pattern == name
		})
	})
}

// concerns looks at all but a step's date.
func (q *Query) concerns(s *Step) bool {
	return (len(q.Users) == 0 || matches(q.Users, s.user, strconv.Itoa(int(s.owner)))) && matches(q.Accounts, s.Account) &&
		matches(q.Programs, s.Program) && (len(q.Jobs) == 0 || matches(q.Jobs, s.Job, s.Name()))
}
