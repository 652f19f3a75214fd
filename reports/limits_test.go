package reports

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/internal/document"
	"pat/reports/internal/fixture"
)

// limitedWithText has the source of every loop, and the instructions of the first.
func limitedWithText() *experiment.Experiment {
	e := fixture.Limited()
	lines := make([]string, 100)
	for i := range lines {
		lines[i] = fmt.Sprintf("statement(%d);", i+1)
	}
	e.Sources = []experiment.Source{{File: "src/kernels.c", Excerpts: []experiment.Excerpt{{First: 1, Lines: lines}}}}
	for _, loop := range e.Loops {
		e.Functions[loop.Function].Line = loop.Line
	}
	e.Loops[0].Assembly = &experiment.Assembly{Instructions: []experiment.Instruction{
		{Address: 0x1000, Text: "vmovupd (%rsi),%ymm0", Place: "kernels.c:11", Samples: 30},
		{Address: 0x1004, Text: "jne 0x1000", Place: "kernels.c:10", Samples: 10}}}
	return e
}

// limitsInCSV returns the records by the name of their function.
func limitsInCSV(t *testing.T, e *experiment.Experiment, options string) map[string]map[string]string {
	t.Helper()
	records := testkit.Must(csv.NewReader(strings.NewReader(report(t, e, "-f csv -O limits "+options))).ReadAll())
	rows := map[string]map[string]string{}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, key := range records[0] {
			row[key] = record[i]
		}
		function, _, _ := strings.Cut(row["Loop"], ".")
		rows[function] = row
	}
	return rows
}

func TestLimitsAsText(t *testing.T) {
	e := limitedWithText()
	e.Run.Ceilings.Doubts = []string{"other work kept 3 of 8 cores busy"}
	checkFile(t, "testdata/limits.rpt", tablesOf(t, e, "-O limits")+tablesOf(t, e, "-O mem_bw -s fu=[max3]")+
		tablesOf(t, e, "-O source -s instructions=yes,min_sa_pct=17"))
	whole := report(t, e, "")
	wantParts(t, whole, "What Limits Each Hot Loop", "| peak ", "-O limits gives those of all")
	if count := strings.Count(whole, "Trip:  "); count != 6 {
		t.Errorf("the default report has the figures of %d loops", count)
	}
	wantParts(t, report(t, e, "-O limits -s show_data=cols"), "| Access ", "NOT Trip:  ")
	wantParts(t, report(t, e, "-O source -s instructions=yes,source=no"), "has instructions to list", "NOT vmovupd", "NOT statement(")
	wantParts(t, report(t, e, "-O source"), "limit: stride", "NOT vmovupd")
}

func TestLimitsForScripts(t *testing.T) {
	var whole struct{ Tables []*document.Table }
	testkit.Must(0, json.Unmarshal([]byte(report(t, fixture.Limited(), "-f json -O limits")), &whole))
	table, records := whole.Tables[0], limitsInCSV(t, fixture.Limited(), "")
	var got []string
	for _, row := range table.Total.Children {
		function, _, _ := strings.Cut(row.Label, ".")
		if got = append(got, row.Limit); table.Cell(row, "limit") != row.Limit || records[function]["limit"] != row.Limit {
			t.Errorf("%s has the limits %s, %s and %s", row.Label, row.Limit, table.Cell(row, "limit"), records[function]["limit"])
		}
		if slices.Contains(row.Rough, "flops_per_trip") != (function == "filter") {
			t.Errorf("%s has the estimates %q", row.Label, row.Rough)
		}
	}
	if want := "memory-bandwidth memory-latency stride scalar divide dependency branches calls peak unknown"; strings.Join(got, " ") != want {
		t.Errorf("the limits are %q", got)
	}
	for _, cell := range [][3]string{{"triad", "gb_per_s", "16.000"}, {"triad", "cycles_per_trip", "18.00"},
		{"columns", "stride", "48000"}, {"chase", "pattern", "irregular"}, {"chase", "flops_per_trip", "0.00"},
		{"parse", "flops_per_trip", ""}, {"parse", "ceiling", ""}, {"decay", "Remarks", "estimated: ti ceiling ns_per_trip " +
			"cycles_per_trip gflops gb_per_s working_set wide"}} {
		if got := records[cell[0]][cell[1]]; got != cell[2] {
			t.Errorf("%s has %q for %s, not %q", cell[0], got, cell[1], cell[2])
		}
	}
}

func TestLimitsObeyTheOptions(t *testing.T) {
	b := fixture.New(experiment.Traced, 2, 1)
	b.Run.Ceilings = fixture.Ceilings()
	b.Add(b.Logged("big", 1e9, 2, experiment.Work{Instructions: 1000}), experiment.Time, 0, 2e9)
	b.Logged("small", 1e6, 2, experiment.Work{Instructions: 1000})
	for options, want := range map[string]string{"": "big", "-T": "big small", "-s min_ti_pct=0.01": "big small",
		"-T -s lo=/sm/": "small", "-T -s lo=[max1]": "big"} {
		if got := slices.Sorted(maps.Keys(limitsInCSV(t, b.Experiment, options))); strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, not %s", options, got, want)
		}
	}
	for options, want := range map[string]string{"": "2.000000", "-s filter_input=pe==0": "1.000000",
		"-s filter_input=pe==1": "3.000000", "-s aggr_pe=sum": "4.000000"} {
		if got := limitsInCSV(t, b.Experiment, options)["big"]["ti"]; got != want {
			t.Errorf("%q gives the time %s, not %s", options, got, want)
		}
	}
}

func TestLimitsSayWhatTheyLack(t *testing.T) {
	uncalibrated := fixture.Limited()
	uncalibrated.Run.Ceilings = nil
	for _, name := range []string{"-O limits", "-O mem_bw"} {
		wantParts(t, report(t, fixture.Sampled(), name), "No data. It takes a traced run")
		wantParts(t, report(t, fixture.Traced(), name), "No data. No loop of this run was logged")
		wantParts(t, report(t, fixture.Limited(), name+" -s filter_input=pe>5"), "No data. No PE")
		wantParts(t, report(t, fixture.Limited(), name+" -s time=1s..2s"), "-s time cannot cut")
		wantParts(t, report(t, uncalibrated, name), "Run pat-run --calibrate")
	}
	wantParts(t, report(t, uncalibrated, "-f csv -O mem_bw"), "100.0,16.000,,,triad,,")
	wantParts(t, report(t, uncalibrated, "-f html"), "Run pat-run --calibrate", `NOT class="drawn roofs"`)
}

func TestCompareShowsAChangeOfLimit(t *testing.T) {
	run := func(name string, nanoseconds float64, w experiment.Work) *Experiment {
		b := fixture.New(experiment.Traced, 1, 1)
		b.Run.Ceilings = fixture.Ceilings()
		b.Processes[0].Threads[0].Runnable = 0
		b.Logged("scale", int64(1e9*nanoseconds), nanoseconds, w)
		b.Loops[0].Name = name
		return named(b.Experiment, name)
	}
	before := run("scale.LOOP.1.li.10", 1.7, experiment.Work{Instructions: 6000, Divides: [4]experiment.Divides{{Double: 1000}}})
	// The loop is known again after other flags, and after an edit.
	for _, name := range []string{"scale.LOOP.2.li.10", "scale.LOOP.1.li.12"} {
		var output strings.Builder
		after := run(name, 0.5, experiment.Work{Instructions: 6000, VectorBits: 512})
		testkit.Must(0, mustNew(t, "-s show_data=csv").Compare(t.Context(), &output, before, after))
		wantParts(t, output.String(), "1,1.700000,0.500000,1.70,0.50,divide,peak,"+name)
	}
}

// opensALoopFromTheRoofline is a part of TestPageInChromium.
func opensALoopFromTheRoofline(b *tab) {
	b.click("nav a", "Roofline")
	b.want(".absent li", "14.8% chase.LOOP.1.li.20 memory-latency no floating-point work", "3.5% parse.LOOP.1.li.7 unknown not logged")
	// The triad runs at 16 GB/s under a roof of 24, and every dot lies within the axes.
	heights := evaluate[[]float64](b, `{
		const dot = document.querySelector(".dot"), roof = document.querySelectorAll(".roof")[3], grid = document.querySelectorAll(".grid");
		const [x1, y1, x2, y2] = ["x1", "y1", "x2", "y2"].map(name => Number(roof.getAttribute(name)));
		const decade = grid[grid.length - 2].getAttribute("y1") - grid[grid.length - 1].getAttribute("y1");
		const ground = document.querySelector(".ground").getBoundingClientRect();
		const inside = [...document.querySelectorAll(".dot")].map(d => d.getBoundingClientRect())
			.filter(d => d.left > ground.left && d.right < ground.right && d.top > ground.top && d.bottom < ground.bottom);
		[10 ** ((parseFloat(dot.style.top) - y1 - (parseFloat(dot.style.left) - x1) * (y2 - y1) / (x2 - x1)) / decade), inside.length] }`)
	if heights[0] < 1.49 || heights[0] > 1.51 || heights[1] != 8 {
		b.Errorf("the triad is %.2f times below its roof, and %.0f dots are within the axes", heights[0], heights[1])
	}
	b.do(chromedp.Focus(chromedp.CSS(".dot")))
	b.press(kb.ArrowRight)
	b.want(".readout .name", "columns.LOOP.1.li.30")
	b.press(kb.Enter)
	b.want(":target code", "statement(30);")
	b.want(":target span", "loop 14.5% · 2,142,857 trips, scalar, limit: stride")
	b.click("nav a", "Roofline")
	b.click(".dot", "")
	b.want(":target code", "statement(10);")
	b.click(".assembly summary", "triad")
	b.want(".assembly pre", "75.0% 0x1000 vmovupd (%rsi),%ymm0 kernels.c:11 25.0% 0x1004 jne 0x1000 kernels.c:10")
	fitsAPhone(b)
}
