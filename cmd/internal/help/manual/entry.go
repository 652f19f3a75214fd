package manual

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	tables "github.com/yuin/goldmark/extension/ast"
)

// Entry is a table row or a paragraph that speaks of some terms.
type Entry struct {
	Topic    *Topic
	node     ast.Node
	defines  []string // a row's first cells
	mentions []string // the flags and variables anywhere in it
}

var (
	term       = regexp.MustCompile(`^(--?)?[A-Za-z][\w.+-]*`)
	flag       = regexp.MustCompile(`^--?[A-Za-z]`)
	variable   = regexp.MustCompile(`^[A-Z]+_\w+$`)
	flagsAlone = regexp.MustCompile(`^(-[\w-]+([= ]\w+)?[,;]? ?)+$`)
)

func (t *Topic) addEntries(block ast.Node) {
	visit(block, func(node ast.Node) {
		entry := &Entry{Topic: t, node: node}
		switch node.Kind() {
		case tables.KindTableRow:
			for i, cell := range children(node) {
				// A later cell may hold the long forms of the flags.
				if i > 0 && !flagsAlone.MatchString(plainText(cell, t.source)) {
					break
				}
				for _, code := range codeIn(cell, t.source) {
					entry.defines = append(entry.defines, t.definedBy(code)...)
				}
			}
		case ast.KindParagraph, ast.KindTextBlock:
		default:
			return
		}
		for _, code := range codeIn(node, t.source) {
			for _, word := range strings.Fields(strings.ReplaceAll(code, "=", " ")) {
				if word = term.FindString(word); flag.MatchString(word) || variable.MatchString(word) {
					entry.mentions = append(entry.mentions, word)
				}
			}
		}
		t.entries = append(t.entries, entry)
	})
}

func codeIn(root ast.Node, source []byte) (code []string) {
	visit(root, func(node ast.Node) {
		if node.Kind() == ast.KindCodeSpan {
			code = append(code, plainText(node, source))
		}
	})
	return code
}

// definedBy gives the terms of code such as "callers, ca", "-O file", "-Drtenv=NAME=value" or "pat-ctl status".
// Away from a command's page, "-O heap" defines the report and not the flag.
func (t *Topic) definedBy(code string) (terms []string) {
	if first, rest, _ := strings.Cut(code, " "); strings.HasPrefix(first, "pat-") ||
		len(first) == 2 && first[0] == '-' && rest != "" && !t.page().isCommand {
		code = rest
	}
	for _, item := range strings.Split(code, ", ") {
		word := term.FindString(item)
		if word != "" {
			terms = append(terms, word)
		}
		if len(word) > 2 && word[0] == '-' && word[1] != '-' {
			terms = append(terms, word[:2])
		}
	}
	return terms
}

// entriesWith returns the entries at or below the topic that define a term or, failing that, mention it.
func (t *Topic) entriesWith(matches func(term string) bool) []*Entry {
	var defining, mentioning []*Entry
	for _, topic := range t.All() {
		for _, entry := range topic.entries {
			if slices.ContainsFunc(entry.defines, matches) {
				defining = append(defining, entry)
			} else if slices.ContainsFunc(entry.mentions, matches) {
				mentioning = append(mentioning, entry)
			}
		}
	}
	if len(defining) > 0 {
		return defining
	}
	return mentioning
}

// Terms lists the flags, variables, reports and other words that have an entry at or below the topic.
func (t *Topic) Terms() (terms []string) {
	for _, topic := range t.All() {
		for _, entry := range topic.entries {
			terms = append(append(terms, entry.defines...), entry.mentions...)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}
