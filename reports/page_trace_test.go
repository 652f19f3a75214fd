package reports

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/internal/fixture"
)

// relay has PE 0 send so many messages to PE 1, one every 10 ms. Each receive waits for 8 ms.
func relay(messages int) *experiment.Experiment {
	b := fixture.New(experiment.Sampled, 2, 1)
	b.Add("main", experiment.Samples, 100, 100)
	b.Run.Trace = &experiment.Trace{Messages: int64(messages)}
	const ms = time.Millisecond
	for pe, side := range []struct {
		path          string
		kind          experiment.EventKind
		start, length time.Duration
	}{{"main > MPI MPI_Send", experiment.Send, 8 * ms, ms}, {"main > MPI MPI_Recv", experiment.Receive, 0, 10 * ms}} {
		var events []experiment.Event
		for i := range time.Duration(messages) {
			call := experiment.Event{Start: 10*ms*i + side.start, Length: side.length + i, Context: b.Context(side.path)}
			call.Start += i * i
			detail := call
			detail.Kind, detail.Amount, detail.Peer, detail.Tag = side.kind, 4096, int32(1-pe), 7
			events = append(events, call, detail)
		}
		b.Processes[pe].Start = b.Run.Start
		b.Blocks = append(b.Blocks, experiment.MemoryBlock{{Process: pe, Logs: []experiment.Log{experiment.LogOf(0, events...)}}})
	}
	return b.Experiment
}

func TestTimelineInChromium(t *testing.T) {
	testkit.Slow(t, "it starts a browser")
	b := newTab(t)
	b.visit("arrows", report(t, relay(10), "-f html"), func() {
		b.click("nav a", "Trace")
		arrows := func() string { return evaluate[string](b, `document.querySelector("#timeline canvas").dataset.arrows`) }
		// A point, by its time in milliseconds and its place among the lanes.
		point := func(ms, lane float64) {
			at := evaluate[[]float64](b, `{ const box = document.querySelector("#timeline canvas").getBoundingClientRect();
				[box.x + box.width * %v / 100, box.y + box.height * %v / 2] }`, ms, lane)
			b.do(chromedp.MouseClickXY(at[0], at[1]))
			b.settle()
		}
		point(49, 1)
		b.want("#timeline .readout", "PE 0 to PE 1: 4,096 bytes with tag 7, received after 2.00 ms; sent 8.00 ms late")
		point(44, 1.5)
		b.want("#timeline .readout", "PE 1: MPI_Recv 10.0 ms from 40 ms")
		whole := arrows()
		if b.click("#timeline button", "Zoom in"); whole != "10" || arrows() != "4" {
			t.Errorf("%s arrows are in sight, and then %s", whole, arrows())
		}
		fitsAPhone(b)
	})
}

func TestPageHoldsTheLongestOfATrace(t *testing.T) {
	wantParts(t, report(t, relay(30_000), "-f html"), "the 40,000 longest of 60,000 calls", "the 5,000 of 30,000 messages")
}
