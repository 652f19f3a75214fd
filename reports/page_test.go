package reports

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/internal/fixture"
)

func TestPageInChromium(t *testing.T) {
	testkit.Slow(t, "it starts a browser")
	b := newTab(t)
	for name, e := range map[string]*experiment.Experiment{"samp_profile": fixture.Sampled(), "profile": fixture.Traced()} {
		b.visit("numbers of "+name, report(t, e, "-f html"), func() { seesTheTextsNumbers(b, e, name) })
	}
	sampled := report(t, fixture.Sampled(), "-f html")
	for name, test := range map[string]func(*tab){"sorts": sorts, "searches": searches, "zooms": zooms,
		"follows a finding": followsAFinding, "reads the matrix": readsTheMatrix, "fits a phone": fitsAPhone} {
		b.visit(name, sampled, func() { test(b) })
	}
	b.visit("names stay text", report(t, hostileRun(), "-f html -O callers"), func() { namesStayText(b) })
	b.visit("roofline", report(t, limitedWithText(), "-f html"), func() { opensALoopFromTheRoofline(b) })
	b.visit("many ranks", report(t, fixture.Busy(200), "-f html"), func() {
		b.click("nav a", "Time")
		b.do(chromedp.Focus(chromedp.CSS("#activity-by-rank svg")))
		b.press(kb.ArrowDown)
		b.want("#activity-by-rank .readout", "PEs 4–7, 0.0 s to 0.1 s 90%")
		fitsAPhone(b)
	})
	var both strings.Builder
	before, after := sampledRun("a", 1, map[string]int64{"f": 1000}), sampledRun("b", 1, map[string]int64{"f": 600})
	if err := mustNew(t, "-f html").Compare(t.Context(), &both, before, after); err != nil {
		t.Fatal(err)
	}
	b.visit("compares", both.String(), func() {
		b.want("#change h2", "B takes 40.0% less wall time than A: 6.00 s against 10 s. It takes 40.0% less CPU time than A")
		b.want("tbody tr", "f faster -4.000000 -40.0% 10.000000 6.000000")
	})
}

func seesTheTextsNumbers(b *tab, e *experiment.Experiment, name string) {
	b.click("nav a", "Functions")
	rows := b.texts("#table-" + name + " tbody tr")
	functionLine := regexp.MustCompile(`(?m)^\|\| +(\d.*)\| (\S+).*$`)
	lines := functionLine.FindAllStringSubmatch(report(b, e, "-O "+name), -1)
	if len(lines) < 5 {
		b.Fatalf("the text has only the rows %q", lines)
	}
	for _, line := range lines {
		numbers := strings.Join(strings.Fields(strings.ReplaceAll(line[1], "|", "")), " ")
		if !slices.ContainsFunc(rows, func(row string) bool {
			return strings.HasPrefix(row, line[2]+" ") && strings.HasSuffix(row, " "+numbers)
		}) {
			b.Errorf("no row has %s with %s: %q", line[2], numbers, rows)
		}
	}
}

func sorts(b *tab) {
	const names = "#table-samp_profile tbody .name"
	b.click("nav a", "Functions")
	b.want(names, "grid::relax<>", "residual", "MPI_Allreduce", "exp", "#1.solve", "compare", "kernel_asm", "setup")
	b.click("th button", "Function")
	b.want(names, "#1.solve", "compare", "exp", "grid::relax<>", "kernel_asm", "MPI_Allreduce", "residual", "setup")
	b.click("th button", "Samp%")
	b.press(kb.Enter)
	b.want(names, "setup", "kernel_asm", "compare", "#1.solve", "exp", "MPI_Allreduce", "residual", "grid::relax<>")

	// Rows stay under their parents.
	b.click("nav a", "Balance")
	b.click("#table-load_balance_function th button", "Group")
	b.want("#table-load_balance_function :is([data-depth='0'], [data-depth='1']) .name", "MATH", "exp", "MPI", "MPI_Allreduce",
		"USER", "#1.solve", "compare", "grid::relax<>", "kernel_asm", "residual")
}

func searches(b *tab) {
	b.press("]")
	b.shortcut("/")
	b.press("RESID")
	b.want("#table-samp_profile tbody .name", "residual")
	b.want("output", "2 rows")
	b.press(strings.Repeat(kb.Backspace, 5))
	if rows := b.texts("#table-samp_profile tbody tr"); len(rows) != 8 {
		b.Errorf("with no search, the rows are %q", rows)
	}
}

func zooms(b *tab) {
	b.click("nav a", "Flame")
	whole := b.texts(".frames button")
	b.click(".frames button", "residual")
	b.want(".frames button", "Total", "main", "#1.solve", "step", "residual", "exp")
	b.press(kb.ArrowDown)
	b.want(".readout", "3.5% exp 40.0 samples")
	b.press(kb.Escape)
	b.want(".frames button", whole...)
	b.shortcut("/")
	b.press("grid")
	b.want(".frames .found", "grid::relax<>")
	b.want("output", "62.7% of the samples")
}

func followsAFinding(b *tab) {
	b.want("#verdict h2", "Where the 12.0 s went")
	const link = ".evidence a[href^='#table'][data-function='grid::relax<>']"
	title := strings.TrimSuffix(b.texts(link)[0], " →")
	b.click(link, "")
	b.want("section:focus h2", title)
	marked := b.texts(".marked .name")
	isOther := func(name string) bool { return !strings.HasPrefix(name, "grid::relax<>") }
	if len(marked) == 0 || slices.ContainsFunc(marked, isOther) {
		b.Errorf("the marked rows are %q", marked)
	}
	b.want("#verdict h2")
	evaluate[bool](b, `new Promise(done => { addEventListener("hashchange", () => done(true)); history.back() })`)
	b.want("nav [aria-current]", "Overview")
}

func readsTheMatrix(b *tab) {
	b.click("nav a", "Messages")
	b.do(chromedp.Focus(chromedp.CSS("#matrix svg")))
	b.press(kb.ArrowRight)
	b.want(".readout", "PE 0 to PE 1 819,200 bytes")
	b.press(kb.ArrowLeft + kb.ArrowDown)
	b.want(".readout", "PE 1 to PE 0 102,400 bytes")

	const paper = `getComputedStyle(document.documentElement).backgroundColor`
	before := evaluate[string](b, paper)
	if b.press("t"); evaluate[string](b, paper) == before {
		b.Errorf("the other theme's background is %s too", before)
	}
}

func fitsAPhone(b *tab) {
	b.do(chromedp.EmulateViewport(380, 700))
	for _, view := range b.texts("nav a") {
		if b.click("nav a", view); evaluate[int](b, `document.documentElement.scrollWidth`) > 380 {
			b.Errorf("%s is wider than the window", view)
		}
	}
}

const hostile = `</script><img/src="x"/onerror='document.title=1'><!--&amp;`

// hostileRun has markup wherever a user's words may be.
func hostileRun() *experiment.Experiment {
	b := fixture.New(experiment.Sampled, 4, 1)
	const function = "main > region " + hostile + " > f" + hostile
	b.Add(function+" > loop f"+hostile+".LOOP.1 > line "+hostile+":1", experiment.Samples, 1100, 500)
	for _, metric := range []experiment.Metric{experiment.Calls, experiment.Time, experiment.BytesWritten} {
		b.Add(function+" > IO write > file "+hostile, metric, int64(time.Second))
	}
	b.Run.Original, b.Run.Command, b.Processes[0].Host = `/a/<b>"x'`, []string{hostile}, hostile
	b.Notes = []experiment.Note{{Kind: experiment.RuntimeWarning, Text: hostile}}
	b.Sources = []experiment.Source{{File: "src/" + hostile,
		Excerpts: []experiment.Excerpt{{First: 1, Lines: []string{hostile}}}}}
	return b.Experiment
}

func namesStayText(b *tab) {
	for _, view := range []string{"Overview", "Functions", "Loops", "Flame", "Balance", "Files", "Run", "Your tables", "Source"} {
		if b.click("nav a", view); !strings.Contains(b.texts(".view")[0], hostile) {
			b.Errorf("%s does not show the name: %s", view, b.texts(".view"))
		}
	}
	b.want("code", hostile)
	b.want("h1", `<b>"x'`)
	if title, images := evaluate[string](b, `document.title`), evaluate[int](b, `document.images.length`); images > 0 ||
		title != `<b>"x' · Pat` {
		b.Errorf("the page has %d images, and the title %q", images, title)
	}
}

func TestPageDoesNotGrowWithTheRanks(t *testing.T) {
	some, many := len(report(t, fixture.Busy(64), "-f html")), len(report(t, fixture.Busy(640), "-f html"))
	if many > some*11/10 {
		t.Errorf("the page has %d bytes for 64 PEs, and %d for 640", some, many)
	}
}

func TestPageObeysTheOptions(t *testing.T) {
	got := report(t, fixture.Sampled(), "-f html -O callers -s filter_input=pe<2")
	wantParts(t, got, "Your tables", "Profile by Function and Callers", "<span>PE 1</span>", "mean over 2 PEs")
	if strings.Contains(got, "<span>PE 2</span>") || strings.Contains(got, "mean over 4 PEs") {
		t.Error("the page shows PEs that the filter leaves out")
	}
	for _, line := range []string{"-T -P", "-s pe=ALL", "-s aggr_th=sum,total=hide", "-s fu=HIDE", "-s filter_input=pe>9",
		"-O advice", "-O mpi_rank_order", "-O phases", "-O source", "-s time=1s..2s"} {
		wantParts(t, report(t, fixture.Traced(), "-f html "+line), "</html>")
	}
	wantParts(t, report(t, fixture.New(experiment.Sampled, 2, 2).Experiment, "-f html"), `class="missing"`, "</html>")
}

func TestPageOfScaling(t *testing.T) {
	var got strings.Builder
	one, four := sampledRun("a", 1, map[string]int64{"f": 1200}), sampledRun("b", 4, map[string]int64{"f": 400})
	if err := mustNew(t, "-f html").Scaling(t.Context(), &got, one, four); err != nil {
		t.Fatal(err)
	}
	wantParts(t, got.String(), "B, 4 cores", "3.00×", `style="width: 75.00%"`, "Scaling by Function")
}
