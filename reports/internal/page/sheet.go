package page

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

// sheet is a table as the page shows it.
type sheet struct {
	Heading string
	Columns []heading
	Flat    bool       // the groups stand above the table, so that the functions of all sort together
	Groups  []sheetRow // when it is flat
	Total   *sheetRow
	Rows    []sheetRow
	Longest float64 // of the bars
	Options string
}

type heading struct {
	Text, About string
	IsText      bool
}

type sheetRow struct {
	Label, Remark string
	Why           string
	Group, Class  string
	Depth         int
	Parent        bool
	Cells         []cell
	size          float64
}

// Size is the length of the row's bar.
func (r sheetRow) Size() float64 { return math.Abs(r.size) }

type cell struct {
	Text   string
	IsText bool
}

// mostRows is what a browser lays out in about a second.
const mostRows = 3000

func tableBlock(t *document.Table, id string) block {
	b := block{ID: id, Title: t.Title, Notes: slices.Clone(t.Notes), Missing: t.Missing}
	if t.Total == nil {
		return b
	}
	b.Table = newSheet(t)
	if rows := b.Table.Rows; len(rows) > mostRows {
		b.Table.Rows = rows[:mostRows]
		b.Notes = append(b.Notes, "These are the first "+text.Number(mostRows, 0)+" of "+text.Counted(len(rows), "row")+
			"; the text report has all.")
	}
	return b
}

func newSheet(t *document.Table) *sheet {
	s := &sheet{Options: t.Options}
	var levels []string
	for _, level := range t.Levels {
		if !level.Hidden {
			levels = append(levels, level.Heading)
		}
	}
	if s.Flat = slices.Equal(levels, []string{"Group", "Function"}); s.Flat {
		levels = levels[1:]
	}
	s.Heading = strings.Join(levels, " › ")
	columns := filledColumns(t)
	for _, i := range columns {
		c := t.Columns[i]
		s.Columns = append(s.Columns, heading{c.Heading, cmp.Or(c.About, explain(c.Key)), c.Unit == document.Text})
	}
	t.Walk(func(r *document.Row, path []*document.Row) {
		row := sheetRow{Label: r.Label, Remark: r.Remarks(), Depth: len(path) - 1, Parent: len(r.Children) > 0}
		for _, i := range columns {
			row.Cells = append(row.Cells, cell{t.Shown(r, i), t.Columns[i].Unit == document.Text})
		}
		if len(columns) > 0 {
			row.size = r.Number(columns[0])
		}
		row.Why, _ = t.Cell(r, "why").(string)
		row.Class = rowClass(r, path)
		switch {
		case r == t.Total:
			s.Total = &row
		case s.Flat && len(path) == 1:
			s.Groups = append(s.Groups, row)
		default:
			if s.Flat {
				row.Group, row.Depth = path[0].Label, 0
			}
			s.Rows, s.Longest = append(s.Rows, row), max(s.Longest, row.Size())
		}
	})
	if s.Flat && len(columns) > 0 {
		slices.SortStableFunc(s.Rows, func(a, b sheetRow) int { return cmp.Compare(b.size, a.size) })
	}
	return s
}

// rowClass colours a row by its group, where the table tells that, or by how it changed.
func rowClass(r *document.Row, path []*document.Row) string {
	switch {
	case r.Limit != "":
		return limitClass(r.Limit)
	case len(path) > 0 && path[0].Level == "gr":
		return classOf(path[0].Label)
	case r.Remark == "slower":
		return "sync"
	case r.Remark == "faster", r.Level == "lo" && r.Remark == "", r.Level == "re":
		return "user"
	case r.Level == "ke", r.Level == "dv":
		return kernelTone.Class
	case r.Level == "fi":
		return "io"
	}
	return "plain"
}

// filledColumns leaves out the columns that say nothing, such as the imbalance of one PE.
func filledColumns(t *document.Table) (columns []int) {
	for i := range t.Columns {
		filled := i == 0
		t.Walk(func(r *document.Row, _ []*document.Row) { filled = filled || r.Cells[i] != nil && r.Cells[i] != "" })
		if filled && (t.Name != table.Limits || !slices.Contains(onlyInExports, t.Columns[i].Key)) {
			columns = append(columns, i)
		}
	}
	return columns
}

var meanings = sync.OnceValue(func() map[string]string {
	meanings := map[string]string{}
	for _, choices := range table.AllChoices() {
		for _, choice := range choices.Rows {
			if name, _, _ := strings.Cut(choice.Name, ","); choices.Option == "-d" {
				meanings[name] = choice.About
			}
		}
	}
	return meanings
})

var columnKey = regexp.MustCompile(`^([a-z]+_)?(\w+)(%?)$`)

// explain says what a column means, in the words of pat-report -d -h.
func explain(key string) string {
	match := columnKey.FindStringSubmatch(key)
	if match == nil {
		return ""
	}
	about, _, _ := strings.Cut(meanings()[match[2]], ";")
	if about != "" && match[1]+match[3] != "" {
		about += " — " + meanings()[match[1]+"x"+match[3]]
	}
	return about
}
