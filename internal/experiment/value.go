package experiment

import (
	"slices"
	"time"
)

// Value is one measurement of one thread in one context. It is exclusive: it leaves out what
// the contexts below hold. A key may repeat, and its values then combine as the metric says.
type Value struct {
	Amount    int64
	Context   ContextID
	Thread    int32 // index into Process.Threads
	Metric    Metric
	Estimated bool
}

// Metric is what a value measures. The numbers are stored, so new metrics go last.
type Metric uint16

// The metrics. All add up, but for TripsMin and TripsMax.
const (
	Samples      Metric = iota
	Time                // nanoseconds of wall time, in traced or wrapped calls
	Calls               // entries to a function, loop, parallel region or API region
	Trips               // of a loop, over the entries counted in TripEntries
	TripEntries         // entries to a loop whose trips are known
	TripsMin            // the least of one entry
	TripsMax            // the most of one entry
	Messages            // sent
	BytesSent           // in those messages
	BytesRead           // from a file
	BytesWritten        // to a file

	// These lie on KindParallel contexts, in sampling runs too. Times are nanoseconds of wall time,
	// and leave out the regions nested inside.
	Teams         // started, by this thread
	TeamTime      // of those teams
	TeamImbalance // of those teams: the work of their busiest thread, less the mean
	TeamEntries   // teams that this thread was part of
	TeamWork      // its time in their bodies and tasks
	TeamWait      // the rest of its time in them: at barriers, and being woken
	SerialTime    // on the root: the time of a process with regions that lay outside all of them

	// These lie on calls that allocate, with -g heap.
	BytesAllocated // in all
	BytesAtPeak    // held when the process held the most
	BytesLeaked    // never freed
	BlocksLeaked

	metricCount

	// FirstCounter+i is the counter named Run.Counters[i].
	FirstCounter Metric = 1000
)

// CounterMetric returns the metric of a counter, which it adds to the list of a run's counters unless it is there.
func CounterMetric(counters *[]string, name string) Metric {
	if !slices.Contains(*counters, name) {
		*counters = append(slices.Clip(*counters), name)
	}
	return FirstCounter + Metric(slices.Index(*counters, name))
}

// IsOfLaterRelease says whether a metric has one of the numbers that are kept free.
func (m Metric) IsOfLaterRelease() bool { return m >= metricCount && m < FirstCounter }

// Combine joins two amounts of the metric.
func (m Metric) Combine(a, b int64) int64 {
	switch m {
	case TripsMin:
		return min(a, b)
	case TripsMax:
		return max(a, b)
	}
	return a + b
}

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

// Event is one call of a function, or one pass through a region. Only a run under PAT_RT_SUMMARY=0 has any.
// A process's events are ordered by thread and then by start, and any two of a thread lie apart or one in the other.
type Event struct {
	Start   time.Duration // since Process.Start
	Length  time.Duration
	Context ContextID
	Thread  int32
}
