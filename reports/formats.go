package reports

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/experiment/pprof"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/page"
	"pat/reports/internal/table"
	"pat/reports/internal/write"
)

// format is a choice for -f. It either writes a document, or exports the experiment itself.
type format struct {
	name     string
	write    func(*Report, io.Writer, *document.Document) error
	export   func(context.Context, *Report, io.Writer, *experiment.Experiment) error
	oneTable bool
	brief    bool // it fits about one screen
	page     bool // one run takes more than a document: see writePage
	stacks   bool // its table has no thresholds, and is the call tree of all samples unless another is asked for
}

var formats = []format{
	{name: "rpt",
		write: func(r *Report, w io.Writer, d *document.Document) error { return write.Text(w, d, r.options.Verbose) }},
	{name: "summary", brief: true, write: func(_ *Report, w io.Writer, d *document.Document) error { return write.Brief(w, d) }},
	{name: "csv", oneTable: true,
		write: func(_ *Report, w io.Writer, d *document.Document) error { return write.CSV(w, d.Tables[0]) }},
	{name: "json", write: func(_ *Report, w io.Writer, d *document.Document) error { return write.JSON(w, d) }},
	{name: "html", page: true, write: func(_ *Report, w io.Writer, d *document.Document) error { return page.Several(d).Write(w) }},
	{name: "folded", oneTable: true, stacks: true,
		write: func(_ *Report, w io.Writer, d *document.Document) error { return write.Folded(w, d.Tables[0]) }},
	{name: "pprof", export: func(_ context.Context, r *Report, w io.Writer, e *experiment.Experiment) error {
		return pprof.Write(w, e, pprof.WriteOptions{Labels: r.settings["labels"] == "yes", Interpreter: r.options.NoPruning})
	}},
	{name: "ap2", export: func(_ context.Context, _ *Report, w io.Writer, e *experiment.Experiment) error {
		return ap2.Write(w, e)
	}},
	{name: "trace", export: exportTrace},
	{name: "otf2", export: exportZippedArchive},
}

// HoldsOne tells a format in which the report of one experiment cannot follow that of another.
func (r *Report) HoldsOne() bool { return r.format.oneTable || r.format.page || r.format.export != nil }

// unusedFormats are CrayPat's, and Pat does not write them.
var unusedFormats = []string{"plot"}

// Formats lists the choices for Options.Format, the default first.
func Formats() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

func findFormat(name string, warn func(string)) (format, error) {
	name = strings.ToLower(cmp.Or(name, formats[0].name))
	if name == "text" { // as pat-jobs calls it
		return formats[0], nil
	}
	if i := slices.Index(Formats(), name); i >= 0 {
		return formats[i], nil
	}
	if slices.Contains(unusedFormats, name) {
		warn(fmt.Sprintf("Pat has no format %s, and writes text", name))
		return formats[0], nil
	}
	return format{}, fmt.Errorf("-f is %q, and takes %s%s", name, strings.Join(Formats(), ", "),
		text.DidYouMean(name, Formats()))
}

// Choices lists, for people, what one of "-O", "-d", "-b" and "-s" takes.
func Choices(option string) string {
	var list strings.Builder
	for _, choices := range table.AllChoices() {
		if choices.Option != option {
			continue
		}
		fmt.Fprintf(&list, "\n%s (%s):\n", choices.Title, option)
		columns := tabwriter.NewWriter(&list, 0, 0, 2, ' ', 0)
		for _, choice := range choices.Rows {
			fmt.Fprintf(columns, "  %s\t%s\n", choice.Name, choice.About)
		}
		_ = columns.Flush() // into memory
	}
	return strings.TrimPrefix(list.String(), "\n")
}
