package settings

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pat/internal/tables"
	"pat/internal/text"
)

// Prefix starts the name of every setting.
const Prefix = "PAT_RT_"

const spaces = " \t\n\v\f\r"

// Setting is a row of settings.def. One with no help is for Pat's own use.
type Setting struct {
	Name, Help                        string
	kind, preset, monitored, expected string
	pattern                           func() *regexp.Regexp
}

// All lists the settings.
var All = sync.OnceValue(func() (all []Setting) {
	for _, row := range tables.Rows("settings.def", "SETTING") {
		pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?is)^(` + row[4] + `)$`) })
		all = append(all, Setting{Prefix + row[0], row[6], row[1], row[2], row[3], row[5], pattern})
	}
	return all
})

// byName holds each under its older names too.
var byName = sync.OnceValue(func() map[string]Setting {
	known := map[string]Setting{}
	for _, s := range All() {
		known[s.Name] = s
	}
	for _, row := range tables.Rows("settings.def", "ALIAS") {
		known[Prefix+row[0]] = known[Prefix+row[1]]
	}
	return known
})

var units = sync.OnceValue(func() [][]string { return tables.Rows("units.def", "UNIT") })

func lookUp(name string) Setting {
	s, isKnown := byName()[name]
	if !isKnown {
		panic("settings.def lacks " + name)
	}
	return s
}

func (s Setting) accepts(value string) bool {
	return value == "" || s.pattern().MatchString(value)
}

// Check judges a setting as the runtime will: a malformed value is an error, and a name that it has no use for earns a warning.
func Check(name, value string) (warning string, err error) {
	if s, isKnown := byName()[name]; isKnown {
		if value = strings.Trim(value, spaces); s.accepts(value) {
			return "", nil
		} else if strings.Trim(value, "0123456789.") == "" && s.accepts(value+"s") {
			return "", fmt.Errorf("%s=%s has no unit; for seconds, write %ss", s.Name, value, value)
		}
		return "", fmt.Errorf("%s=%s is not valid; give %s", s.Name, value, s.expected)
	}
	names := slices.Collect(maps.Keys(byName()))
	for kind, warning := range map[string]string{"IGNORED": "", "UNSUPPORTED": name + " is not supported, and is ignored"} {
		for _, row := range tables.Rows("settings.def", kind) {
			if names = append(names, Prefix+row[0]); name == Prefix+row[0] {
				return warning, nil
			}
		}
	}
	slices.Sort(names)
	return name + " is not a setting, and is ignored" + text.DidYouMean(name, names), nil
}
