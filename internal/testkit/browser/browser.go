// Package browser starts headless Chromium for tests and benchmarks.
package browser

import (
	"context"
	"os"
	"time"

	"github.com/chromedp/chromedp"
)

// Program is looked for on PATH.
const Program = "chromium"

// Start returns a context for chromedp, in a browser with a new profile that makes no request of its own.
func Start(ctx context.Context) (_ context.Context, stop func()) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WindowSize(1280, 800),
		chromedp.StartTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root otherwise
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	return ctx, func() { stopTab(); stopBrowser() }
}
