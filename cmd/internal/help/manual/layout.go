package manual

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/yuin/goldmark/ast"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// Layout turns topics into lines. Prose and tables keep to the width; a command is never broken, so it can be pasted.
type Layout struct {
	Width  int
	Styled bool // with bold and colour; without them, code keeps its backquotes
}

// A terminal's codes for the styles.
const (
	bold = "1"
	cyan = "36"
)

// Topic lays out a topic's own text, without that of its children.
func (l Layout) Topic(t *Topic) []string {
	lines := l.Heading(t.Title)
	for _, block := range t.blocks {
		lines = Join(lines, l.block(block, t))
	}
	return lines
}

// Entries lays out entries, each under the path of its topic.
func (l Layout) Entries(entries []*Entry) (lines []string) {
	for i, entry := range entries {
		if i == 0 || entry.Topic != entries[i-1].Topic {
			lines = Join(lines, l.Heading(entry.Topic.Path()))
		}
		if entry.node.Kind() == tables.KindTableRow {
			lines = Join(lines, l.record(l.cells(entry.node.Parent().FirstChild(), entry.Topic), l.cells(entry.node, entry.Topic)))
		} else {
			lines = Join(lines, l.block(entry.node, entry.Topic))
		}
	}
	return lines
}

// Heading lays out a title.
func (l Layout) Heading(title string) []string {
	if l.Styled {
		return l.Wrap(l.style(bold, title))
	}
	return append(l.Wrap(title), strings.Repeat("-", min(twwidth.Width(title), l.Width)))
}

// Commands lays out lines to type.
func (l Layout) Commands(commands ...string) (lines []string) {
	for _, command := range commands {
		if l.Styled {
			command = "\x1b[" + cyan + "m" + command + "\x1b[m"
		}
		lines = append(lines, "    "+command)
	}
	return lines
}

// Wrap fills lines with words. Unlike the usual wrappers it never breaks at a hyphen, which would split a flag.
func (l Layout) Wrap(text string) (lines []string) {
	used := 0
	for _, word := range strings.Fields(text) {
		width := twwidth.Width(word)
		if len(lines) == 0 || used+1+width > l.Width {
			lines, used = append(lines, word), width
		} else {
			lines[len(lines)-1] += " " + word
			used += 1 + width
		}
	}
	return lines
}

// Hang wraps a text to the right of a label.
func (l Layout) Hang(label, text string) []string {
	return hang(label, l.narrower(twwidth.Width(label)).Wrap(text))
}

// Join puts a blank line between runs of lines.
func Join(parts ...[]string) (lines []string) {
	for _, part := range parts {
		if len(lines) > 0 && len(part) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, part...)
	}
	return lines
}

func (l Layout) narrower(by int) Layout { return Layout{l.Width - by, l.Styled} }

func hang(label string, lines []string) []string {
	for i := range lines {
		lines[i] = strings.TrimRight(label+lines[i], " ")
		label = strings.Repeat(" ", twwidth.Width(label))
	}
	return lines
}

func (l Layout) block(node ast.Node, t *Topic) (lines []string) {
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return l.Wrap(l.inline(node, t))
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		return l.code(string(node.Lines().Value(t.source)))
	case *tables.Table:
		var rows [][]string
		for _, row := range children(node) {
			rows = append(rows, l.cells(row, t))
		}
		return l.table(rows)
	case *ast.List:
		for i, item := range children(node) {
			label := "- "
			if node.IsOrdered() {
				label = fmt.Sprintf("%d. ", node.Start+i)
			}
			lines = append(lines, hang(label, l.narrower(len(label)).block(item, t))...)
		}
	default:
		for _, child := range children(node) {
			lines = append(lines, l.block(child, t)...)
		}
	}
	return lines
}

var commented = regexp.MustCompile(`^(.*?\S) {2,}# (.*)$`)

// code moves the comments above their commands where they do not fit beside them.
func (l Layout) code(text string) (lines []string) {
	const indent = "    "
	source := strings.Split(strings.TrimRight(text, "\n"), "\n")
	fits := widest(source) <= l.Width-len(indent)
	for _, line := range source {
		if parts := commented.FindStringSubmatch(line); parts != nil && !fits {
			for _, comment := range l.narrower(len(indent + "# ")).Wrap(parts[2]) {
				lines = append(lines, indent+"# "+comment)
			}
			line = parts[1]
		}
		if line == "" {
			lines = append(lines, "")
		} else {
			lines = append(lines, l.Commands(line)...)
		}
	}
	return lines
}

func (l Layout) inline(parent ast.Node, t *Topic) (text string) {
	for _, node := range children(parent) {
		switch node := node.(type) {
		case *ast.Text:
			text += string(util.ResolveEntityNames(util.UnescapePunctuations(node.Value(t.source))))
			if node.SoftLineBreak() || node.HardLineBreak() {
				text += " "
			}
		case *ast.RawHTML:
			text += string(node.Segments.Value(t.source))
		case *ast.AutoLink:
			text += string(node.URL(t.source))
		case *ast.CodeSpan:
			if code := plainText(node, t.source); l.Styled {
				text += l.style(cyan, code)
			} else {
				text += "`" + code + "`"
			}
		case *ast.Emphasis:
			text += l.style(bold, l.inline(node, t))
		case *ast.Link:
			text += l.inline(node, t) + l.reference(string(node.Destination), plainText(node, t.source), t)
		default:
			text += l.inline(node, t)
		}
	}
	return text
}

// reference says what to type to follow a link, unless its own words would do.
func (l Layout) reference(destination, words string, from *Topic) string {
	file, section, _ := strings.Cut(destination, "#")
	switch {
	case strings.Contains(file, "/"):
		return " (" + destination + ")"
	case file == "":
		file = from.page().Name
	case section == "" && pageName(words) == pageName(file):
		return ""
	}
	return " (see " + l.style(cyan, strings.TrimSpace(pageName(file)+" "+slug(section))) + ")"
}

// style marks each word apart, so that lines can break between them.
func (l Layout) style(code, text string) string {
	if !l.Styled {
		return text
	}
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = "\x1b[" + code + "m" + word + "\x1b[m"
	}
	return strings.Join(words, " ")
}
