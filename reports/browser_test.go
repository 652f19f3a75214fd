package reports

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"pat/internal/testkit"
	"pat/internal/testkit/browser"
)

// tab drives pages in headless Chromium, and keeps what they should never do.
type tab struct {
	*testing.T
	ctx        context.Context
	mutex      sync.Mutex
	complaints []string
	requests   []string
}

func newTab(t *testing.T) *tab {
	testkit.Need(t, browser.Program)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stop := browser.Start(ctx)
	t.Cleanup(func() { stop(); cancel() })
	b := &tab{T: t, ctx: ctx}
	err := chromedp.Listen(ctx, func(event any) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			b.requests = append(b.requests, event.Request.URL)
		case *log.EventEntryAdded:
			b.complaints = append(b.complaints, event.Entry.Text)
		case *runtime.EventExceptionThrown:
			b.complaints = append(b.complaints,
				fmt.Sprintf("%s %+v", event.ExceptionDetails.Text, event.ExceptionDetails.Exception))
		case *runtime.EventConsoleAPICalled:
			b.complaints = append(b.complaints, fmt.Sprint("console.", event.Type))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// visit opens a page for a subtest. The page must ask for nothing but itself, and leave the console empty.
func (b *tab) visit(name, html string, test func()) {
	outer := b.T
	defer func() { b.T = outer }()
	outer.Run(name, func(t *testing.T) {
		b.T = t
		file := filepath.Join(t.TempDir(), "run.html")
		if err := os.WriteFile(file, []byte(html), 0o666); err != nil {
			t.Fatal(err)
		}
		b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate("file://"+file))
		test()
		b.settle()
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if len(b.complaints) > 0 || !slices.Equal(b.requests, []string{"file://" + file}) {
			t.Errorf("the console has %q, and the requests were %q", b.complaints, b.requests)
		}
		b.complaints, b.requests = nil, nil
	})
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b *tab, script string, arguments ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, arguments...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", fmt.Sprintf(script, arguments...), err)
	}
	return value
}

// settle lets the events that are under way arrive.
func (b *tab) settle() {
	evaluate[bool](b, `new Promise(done => requestAnimationFrame(() => setTimeout(() => done(true))))`)
}

// click uses the mouse on the first thing in sight that fits a selector and holds a text.
func (b *tab) click(selector, text string) {
	b.Helper()
	at := evaluate[[]float64](b, `{
		const target = [...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q));
		target.scrollIntoView({block: "center"});
		const box = target.getClientRects()[0];
		[box.x + box.width / 2, box.y + box.height / 2] }`, selector, text)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	b.settle()
}

func (b *tab) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
	b.settle()
}

// shortcut sends a key as one event, as a keyboard does, so that the page can keep it from being typed.
func (b *tab) shortcut(key string) {
	b.Helper()
	down := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: key}
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, down); err != nil {
		b.Fatal(err)
	}
}

// texts returns what is in sight of a selector, with single spaces.
func (b *tab) texts(selector string) []string {
	b.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())
		.map(e => (e.innerText ?? "").replace(/\s+/g, " ").trim())`, selector)
}

func (b *tab) want(selector string, want ...string) {
	b.Helper()
	if got := b.texts(selector); !slices.Equal(got, want) {
		b.Errorf("%s shows %q, want %q", selector, got, want)
	}
}
