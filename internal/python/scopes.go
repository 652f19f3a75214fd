package python

import (
	"regexp"
	"slices"
	"strings"
)

// scope is a class or a function in a source file.
type scope struct {
	name, qualified string
	inside          string // what the names in it begin with
	first, last     int    // lines, from its first decorator on
	indent          int
}

var definition = regexp.MustCompile(`^(?:async\s+)?(def|class)\s+([^\s(:\[\\]+)`)

// scopesOf lists them in the order of their starts.
func scopesOf(lines []string) (scopes []scope) {
	var open []int
	var state lexer
	decorated := 0
	for i, line := range lines {
		statement := strings.TrimLeft(line, " \t\f")
		if state.isAtStatement() && statement != "" && statement[0] != '#' {
			indent := len(line) - len(statement)
			open = slices.DeleteFunc(open, func(s int) bool { return scopes[s].indent >= indent })
			if decorated == 0 {
				decorated = i + 1
			}
			if words := definition.FindStringSubmatch(statement); words != nil {
				s := scope{name: words[2], qualified: words[2], first: decorated, indent: indent}
				if len(open) > 0 {
					s.qualified = scopes[open[len(open)-1]].inside + s.name
				}
				s.inside = s.qualified + map[string]string{"def": ".<locals>.", "class": "."}[words[1]]
				open, scopes = append(open, len(scopes)), append(scopes, s)
			}
			if statement[0] != '@' {
				decorated = 0
			}
		}
		for _, s := range open {
			scopes[s].last = i + 1
		}
		state.pass(line)
	}
	return scopes
}

// qualify leaves a name as it is where the file does not have it on that line.
func qualify(c *Code, scopes []scope) string {
	for _, s := range slices.Backward(scopes) {
		switch {
		case s.first == c.FirstLine && s.name == c.Name:
			return s.qualified
		case s.first <= c.FirstLine && c.FirstLine <= s.last && strings.HasPrefix(c.Name, "<"): // such as <lambda>
			return s.inside + c.Name
		}
	}
	return c.Name
}

// lexer knows whether a line goes on from the one before.
type lexer struct {
	quote       string // that ends the open string
	brackets    int
	isContinued bool
}

func (l *lexer) isAtStatement() bool { return l.quote == "" && l.brackets <= 0 && !l.isContinued }

func (l *lexer) pass(line string) {
	l.isContinued = false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
			l.isContinued = i == len(line)
		case l.quote != "":
			if strings.HasPrefix(line[i:], l.quote) {
				i, l.quote = i+len(l.quote)-1, ""
			}
		case c == '#':
			return
		case c == '"' || c == '\'':
			if l.quote = strings.Repeat(string(c), 3); !strings.HasPrefix(line[i:], l.quote) {
				l.quote = string(c)
			}
			i += len(l.quote) - 1
		case strings.IndexByte("([{", c) >= 0:
			l.brackets++
		case strings.IndexByte(")]}", c) >= 0:
			l.brackets--
		}
	}
}
