package apa

import (
	"regexp"
	"strings"

	"pat/internal/text"
)

// Line is the options on one line of a file.
type Line struct {
	Words []string
	Place string // "file:line", to start an error with
}

// unquotedValue matches an option that takes a name or a path, whose value has no quoting and is followed by no
// other option. Such a value runs to the end of the line, or to a comment.
var (
	unquotedValue = regexp.MustCompile(`^(-[TLUlotO])\s+([^'"]+)$`)
	nextOption    = regexp.MustCompile(`\s-[A-Za-z-]`)
	comment       = regexp.MustCompile(`\s+#.*`)
)

// ReadOptions reads a file of options for pat-build. Lines are split as a shell would split them, except that a
// name or a path with spaces needs no quotes when its option has the line to itself.
func ReadOptions(path string) (options []Line, err error) {
	lines, err := text.ReadLines(path)
	for _, line := range lines {
		words, err := split(line)
		if err != nil {
			return nil, err
		}
		options = append(options, Line{words, line.Place})
	}
	return options, err
}

func split(line text.Line) ([]string, error) {
	match := unquotedValue.FindStringSubmatch(comment.ReplaceAllString(line.Text, ""))
	if match != nil && !nextOption.MatchString(match[2]) && !strings.Contains(match[2], `\ `) {
		return []string{match[1], strings.TrimSpace(match[2])}, nil
	}
	return line.Words()
}
