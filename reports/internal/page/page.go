// Package page makes a report into one HTML file that needs nothing else.
//
// All that is text is laid out here, by html/template, so it can be read and printed without a script. The scripts in
// assets/ switch views, sort, search, and draw the pictures from JSON. They make nodes and never parse markup, so
// users' names stay text.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"path"
	"strings"

	"pat/internal/text"
	"pat/internal/version"
	"pat/reports/internal/document"
)

// Page is what the template shows.
type Page struct {
	Title    string
	Subtitle []string
	Views    []*view
}

// view is one tab.
type view struct {
	ID, Title string
	Search    bool
	SearchAt  int // the block that the search box stands above
	Blocks    []block
}

// block is one thing in a view, under a title. It has one of the fields that follow Notes.
type block struct {
	ID, Title string
	Notes     []string

	Verdict  *verdict
	Warnings []document.Message
	Findings []finding
	Steps    []document.Step
	Facts    document.Facts
	Table    *sheet
	Bars     *bars
	Chart    *chart
	Roofline *roofline
	Trace    *trace
	Flame    []frame
	Unit     string // of the widths in Flame
	Source   []source
	Missing  string
}

func (v *view) add(b block) { v.Blocks = append(v.Blocks, b) }

//go:embed assets
var assets embed.FS

// scripts are joined in this order, and share one scope.
var scripts = []string{"dom.js", "tables.js", "charts.js", "roofline.js", "timeline.js", "flame.js", "views.js"}

func asset(names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		content, _ := assets.ReadFile("assets/" + name) // it is embedded
		joined.Write(content)
	}
	return joined.String()
}

var functions = template.FuncMap{
	"printable":  text.Printable,
	"base":       path.Base,
	"number":     text.Number,
	"seconds":    document.Duration,
	"pieces":     pieces,
	"share":      share,
	"limitClass": limitClass,
	"skid":       func() string { return document.Skid },
	"json": func(value any) (template.JS, error) {
		encoded, err := json.Marshal(value) // which escapes < and >
		return template.JS(encoded), err
	},
}

// Write writes the page. Its content security policy lets this script alone run, and forbids every request.
func (p *Page) Write(w io.Writer) error {
	script := asset(scripts...)
	digest := sha256.Sum256([]byte(script))
	return execute(w, "page.html", map[string]any{"Page": p, "Version": version.Number,
		"Script": template.JS(script), "Digest": base64.StdEncoding.EncodeToString(digest[:])})
}

func execute(w io.Writer, name string, data map[string]any) error {
	data["Style"] = template.CSS(asset("page.css"))
	return template.Must(template.New(name).Funcs(functions).ParseFS(assets, "assets/*.html")).Execute(w, data) // they are embedded
}

var joints = strings.NewReplacer("::", "::\n", ".LOOP.", "\n.LOOP.", ".REGION", "\n.REGION", "/", "/\n")

// pieces cuts a name where a line may break.
func pieces(name string) []string { return strings.Split(joints.Replace(text.Printable(name)), "\n") }

// share gives a length for a style, in percent.
func share(part, whole float64) string {
	if whole <= 0 {
		return "0"
	}
	return text.Number(min(max(100*part/whole, 0), 100), 2)
}
