package table_test

import (
	"fmt"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
	"pat/reports/internal/machine"
	"pat/reports/internal/table"
)

func TestTrafficIsBinnedAndFiltered(t *testing.T) {
	e := fixture.Sampled() // a ring, with large messages up and small ones down
	for _, c := range []struct {
		bins         int
		filter, want string
	}{
		{4, "pe>=0", "[[0 819200 0 102400] [102400 0 819200 0] [0 102400 0 819200] [819200 0 102400 0]]"},
		{2, "pe>=0", "[[921600 921600] [921600 921600]]"},
		{2, "pe==0", "[[819200 102400] [0 0]]"},
	} {
		spec := table.MustParse("mb", "to", "filter_input="+c.filter)
		traffic, err := table.New(e, machine.New(e), true, nil).Traffic(t.Context(), spec, table.NewBins(e, c.bins))
		if got := fmt.Sprint(traffic.Bytes); err != nil || got != c.want {
			t.Errorf("%d bins of %s: got %s, %v; want %s", c.bins, c.filter, got, err, c.want)
		}
	}
}

func TestActivityIsOnACommonClockAndLosesNoSample(t *testing.T) {
	b := fixture.New(experiment.Sampled, 2, 2)
	work, wait := b.Context("main"), b.Context("main > MPI MPI_Wait")
	for pe := range 2 {
		b.Processes[pe].Start = b.Run.Start.Add(time.Duration(pe) * time.Second)
		b.Processes[pe].Elapsed = 3 * time.Second
		b.Blocks[pe].(experiment.MemoryBlock)[0].Timeline = experiment.Timeline{BinWidth: 2 * time.Second,
			Samples: []experiment.TimedSample{{Context: work, Count: 200}, {Context: work, Count: 50, Thread: 1},
				{Context: wait, Count: 80, Bin: 1}}}
	}
	a, err := table.New(b.Experiment, machine.New(b.Experiment), true, nil).Activity(t.Context(), table.MustParse("sa", "to"),
		table.NewBins(b.Experiment, 2), 4)
	const want = "1s map[MPI:[[0 0 40 40] [0 0 0 80]] USER:[[100 100 0 0] [0 100 100 0]]]"
	if got := fmt.Sprint(a.Step, a.Samples); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
