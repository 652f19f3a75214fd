// Package manual turns Markdown pages into a tree of topics that can be looked up, searched and laid out.
//
// Each file is a topic, each heading a topic below it, and each table row that
// starts with code is an entry, which defines that flag, variable or report.
package manual

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Topic is the whole manual, a page, or a section.
type Topic struct {
	Name     string // the word that selects it; empty at the top
	Title    string
	Parent   *Topic
	Children []*Topic

	level     int  // of its heading
	isCommand bool // it is the page of one
	source    []byte
	blocks    []ast.Node // those before its first child
	entries   []*Entry
}

// readingOrder is that of the README, a group a line. Other pages follow.
var readingOrder = strings.Fields(`
	tutorial installing craypat
	build run lite running apa tracing api ctl attach stack debug
	report advice try numbers tables source privacy time traces html names finding-loops
	mpi python threads gpu waiting io loop-limits ceilings counters
	sites jobs
	help json pprof formats limits performance untested compatibility
	architecture rewriting`)

// Load reads every page.
func Load(pages fs.FS) (*Topic, error) {
	files, err := fs.Glob(pages, "*.md")
	if err != nil {
		return nil, err
	}
	position := func(file string) int {
		if i := slices.Index(readingOrder, pageName(file)); i >= 0 {
			return i
		}
		return len(readingOrder)
	}
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(position(a), position(b)) })
	top := &Topic{Title: "Pat's manual"}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	for _, file := range files {
		source, err := fs.ReadFile(pages, file)
		if err != nil {
			return nil, err
		}
		if err := top.addPage(file, source, parser.Parse(text.NewReader(source))); err != nil {
			return nil, err
		}
	}
	return top, nil
}

func (t *Topic) addPage(file string, source []byte, document ast.Node) error {
	title, isHeading := document.FirstChild().(*ast.Heading)
	if !isHeading || title.Level != 1 {
		return fmt.Errorf("%s does not start with a line `# Title`", file)
	}
	current := t.addChild(title, source)
	current.Name, current.isCommand = pageName(file), strings.HasPrefix(file, "pat-")
	for block := title.NextSibling(); block != nil; block = block.NextSibling() {
		if heading, isHeading := block.(*ast.Heading); isHeading {
			for current.level >= max(heading.Level, 2) {
				current = current.Parent
			}
			current = current.addChild(heading, source)
		} else {
			current.blocks = append(current.blocks, block)
			current.addEntries(block)
		}
	}
	return nil
}

func (t *Topic) addChild(heading *ast.Heading, source []byte) *Topic {
	title := plainText(heading, source)
	child := &Topic{Name: slug(title), Title: title, Parent: t, level: heading.Level, source: source}
	t.Children = append(t.Children, child)
	return child
}

// pageName is "report" for pat-report.md, pat-report and pat_report.
func pageName(file string) string {
	return strings.TrimPrefix(slug(strings.TrimSuffix(file, ".md")), "pat-")
}

var (
	aside     = regexp.MustCompile(`\(.*\)|'`)
	nonLetter = regexp.MustCompile(`[^\pL\pN]+`)
)

// slug makes one word of a title.
func slug(title string) string {
	return strings.Trim(nonLetter.ReplaceAllString(aside.ReplaceAllString(strings.ToLower(title), ""), "-"), "-")
}

// Path is the words that lead to the topic from the top.
func (t *Topic) Path() string {
	if t.Parent == nil {
		return ""
	}
	return strings.TrimSpace(t.Parent.Path() + " " + t.Name)
}

// Top is the whole manual.
func (t *Topic) Top() *Topic {
	for t.Parent != nil {
		t = t.Parent
	}
	return t
}

func (t *Topic) page() *Topic {
	for t.level > 1 {
		t = t.Parent
	}
	return t
}

// All lists the topic and all below it, in reading order.
func (t *Topic) All() []*Topic {
	all := []*Topic{t}
	for _, child := range t.Children {
		all = append(all, child.All()...)
	}
	return all
}

// Following is the next topic in reading order, and the top after the last.
func (t *Topic) Following() *Topic {
	all := t.Top().All()
	return all[(slices.Index(all, t)+1)%len(all)]
}

// visit calls a function on each node below a root, in reading order.
func visit(root ast.Node, call func(ast.Node)) {
	call(root)
	for _, child := range children(root) {
		visit(child, call)
	}
}

func children(parent ast.Node) (nodes []ast.Node) {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		nodes = append(nodes, child)
	}
	return nodes
}

// plainText is the words of a node, on one line and with no markup.
func plainText(root ast.Node, source []byte) string {
	var words strings.Builder
	visit(root, func(node ast.Node) {
		if node.Type() == ast.TypeBlock {
			words.WriteString(" ")
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			words.Write(node.Lines().Value(source))
		case *ast.Text:
			words.Write(node.Value(source))
			if node.SoftLineBreak() {
				words.WriteString(" ")
			}
		}
	})
	return strings.Join(strings.Fields(words.String()), " ")
}
