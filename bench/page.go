package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chromedp/chromedp"

	"pat/internal/testkit/browser"
)

func init() {
	benchmarks["page"] = benchmark{[]string{browser.Program, "go"}, page}
}

// paged is what the page of one size of job took: the least of some rounds.
type paged struct {
	file            string
	ready, allViews float64 // milliseconds
}

// These give the time since the page was asked for, once it has been painted.
const (
	painted   = `new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))`
	everyView = `(async () => {
		for (const tab of document.querySelectorAll("nav a")) { tab.click(); await ` + painted + ` }
		return performance.now() })()`
)

func page(b *bench) {
	root, err := os.Getwd()
	check(err)
	b.run("go", "build", "-C", root, "-o", filepath.Join(b.folder, "generate"), "./reports/internal/fixture/generate")
	small, large := b.pageOf(4), b.pageOf(10000)
	ctx, stop := browser.Start(context.Background())
	defer stop()
	for range 7 {
		for _, p := range []*paged{small, large} {
			check(chromedp.Do(ctx, chromedp.Navigate("about:blank"), chromedp.Navigate("file://"+p.file)))
			p.ready, p.allViews = min(p.ready, clock(ctx, painted)), min(p.allViews, clock(ctx, everyView))
		}
	}
	show("ready, 4 ranks", small.ready, "ms")
	show("ready, 10,000 ranks", large.ready, "ms")
	show("every view painted, 4 ranks", small.allViews, "ms")
	show("every view painted, 10,000 ranks", large.allViews, "ms")
	showTarget("size, 10,000 ranks", b.number("stat", "-c", "%s", large.file)/1e6, "MB", 10)
	showTarget("ready, 10,000 ranks over 4", large.ready/small.ready, "x", 3)
	showTarget("every view painted, 10,000 ranks over 4", large.allViews/small.allViews, "x", 3)
}

func (b *bench) pageOf(ranks int) *paged {
	name := fmt.Sprint(ranks)
	b.run("sh", "-c", `./generate -ranks "$0" >"$0.ap2"`, name)
	written := b.run("pat-report", "-f", "html", "-o", name+".html", name+".ap2")
	show(name+" ranks: CPU time to write the page", milliseconds(written.cpu), "ms")
	show("  its memory", written.peakMiB, "MiB")
	return &paged{b.only(name + ".html"), milliseconds(time.Hour), milliseconds(time.Hour)}
}

func clock(ctx context.Context, script string) float64 {
	now, err := chromedp.Run(ctx, chromedp.Evaluate[float64](script, chromedp.EvalAwaitPromise))
	check(err)
	return now
}
