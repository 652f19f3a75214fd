package experiment

import "time"

// Value is one measurement of one thread in one context. It is exclusive: it leaves out what
// the contexts below hold. A key may repeat, and its values then combine as the metric says.
type Value struct {
	Amount    int64
	Context   ContextID
	Thread    int32 // index into Process.Threads
	Metric    Metric
	Estimated bool
}

// TimelineMetric is the one metric whose amounts say when they arose.
var TimelineMetric = Samples

// Timeline says when a process's samples fell. A long run keeps an even share of its samples
// here, each standing for several, so the totals are those of the Samples values only roughly.
type Timeline struct {
	BinWidth time.Duration // doubles until MaxBins cover the run; bin 0 starts at Process.Start
	Samples  []TimedSample
}

// MaxBins bounds the bins of a timeline.
const MaxBins = 512

// TimedSample is the samples of one thread in one context and time bin.
type TimedSample struct {
	Count   int64
	Context ContextID
	Thread  int32
	Bin     int32
}
