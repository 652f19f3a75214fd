package cli

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// quietTime keeps quick work from flashing a bar.
const quietTime = 500 * time.Millisecond

// Progress shows how far long work has come, when standard error is a terminal.
// The zero value is ready, and it is safe for concurrent use.
type Progress struct {
	mutex sync.Mutex
	start time.Time
	step  string
	bar   *progressbar.ProgressBar
}

// Show says that done of the total items of a step are finished.
func (p *Progress) Show(step string, done, total int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.start.IsZero() {
		p.start = time.Now()
	}
	if step != p.step {
		p.clear()
		p.step = step
	}
	if p.bar == nil {
		if time.Since(p.start) < quietTime || !term.IsTerminal(int(os.Stderr.Fd())) {
			return
		}
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(step),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(done)
}

// Clear removes the bar, so that other output can follow.
func (p *Progress) Clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.clear()
}

func (p *Progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
