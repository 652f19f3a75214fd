package experiment

import (
	"slices"
	"time"
)

// Metric is what a value measures.
type Metric uint16

// MetricInfo describes a metric, as a sample type does in pprof. Tables and exports need no more than this to show one.
type MetricInfo struct {
	Name, About string
	Unit        Unit
	Clock       Clock  // set where it is time, or stands for time
	Period      string // set for a count of samples: the name of the time that they stand for
	Rule        Rule
	Own         bool   // it describes its context alone, as calls do, so a call tree does not add the callees' to it
	Effort      bool   // threads' times add up, though they ran side by side
	Export      Export // only of a sum
}

type (
	Unit   string // what an amount counts, in pprof's words
	Clock  uint8  // which time a metric measures
	Rule   uint8  // how two amounts combine
	Export uint8  // which runs have the metric in their pprof profile
)

// The choices of a MetricInfo. The zero values mean no clock, a sum, and no export.
const (
	Count, Nanoseconds, Bytes Unit   = "count", "nanoseconds", "bytes"
	CPUClock, WallClock       Clock  = 1, 2
	Sum, Least, Most          Rule   = 0, 1, 2
	AllRuns, TracedRuns       Export = 1, 2
	WhereMeasured             Export = 3
)

// The metrics, under the numbers that are stored.
var (
	Samples = NewMetric(0, MetricInfo{Name: "samples", Unit: Count, Clock: CPUClock, Period: "cpu", Export: AllRuns})
	Time    = NewMetric(1, MetricInfo{Name: "wall", Unit: Nanoseconds, Clock: WallClock, Export: TracedRuns}) // of timed calls

	// Calls are entries to a function, loop, parallel region or API region. Trips are of the entries in TripEntries.
	Calls       = NewMetric(2, MetricInfo{Name: "calls", Unit: Count, Own: true, Export: TracedRuns})
	Trips       = NewMetric(3, MetricInfo{Name: "trips", Unit: Count, Own: true})
	TripEntries = NewMetric(4, MetricInfo{Name: "trip_entries", Unit: Count, Own: true})
	TripsMin    = NewMetric(5, MetricInfo{Name: "least_trips", Unit: Count, Own: true, Rule: Least})
	TripsMax    = NewMetric(6, MetricInfo{Name: "most_trips", Unit: Count, Own: true, Rule: Most})

	Messages     = NewMetric(7, MetricInfo{Name: "messages_sent", Unit: Count})
	BytesSent    = NewMetric(8, MetricInfo{Name: "bytes_sent", Unit: Bytes})
	BytesRead    = NewMetric(9, MetricInfo{Name: "bytes_read", Unit: Bytes})
	BytesWritten = NewMetric(10, MetricInfo{Name: "bytes_written", Unit: Bytes})

	// These lie on KindParallel contexts, in sampling runs too, and leave out the regions nested inside. The first three
	// are of the teams that a thread started; imbalance is the work of their busiest thread, less the mean. The next
	// three are of those that it was part of. SerialTime, on the root, is a process's time outside all its regions.
	Teams         = NewMetric(11, MetricInfo{Name: "teams", Unit: Count, Own: true})
	TeamTime      = NewMetric(12, MetricInfo{Name: "team_time", Unit: Nanoseconds, Clock: WallClock})
	TeamImbalance = NewMetric(13, MetricInfo{Name: "team_imbalance", Unit: Nanoseconds, Clock: WallClock})
	TeamEntries   = NewMetric(14, MetricInfo{Name: "team_entries", Unit: Count, Own: true})
	TeamWork      = NewMetric(15, MetricInfo{Name: "team_work", Unit: Nanoseconds, Clock: WallClock, Effort: true})
	TeamWait      = NewMetric(16, MetricInfo{Name: "team_wait", Unit: Nanoseconds, Clock: WallClock, Effort: true})
	SerialTime    = NewMetric(17, MetricInfo{Name: "serial_time", Unit: Nanoseconds, Clock: WallClock})
	// TeamQueue is the part of TeamWait that was for critical sections, locks and turns in ordered loops.
	TeamQueue = NewMetric(38, MetricInfo{Name: "team_queue", Unit: Nanoseconds, Clock: WallClock, Effort: true})

	// These lie on calls that allocate, with -g heap. The peak is when the process held the most.
	BytesAllocated = NewMetric(18, MetricInfo{Name: "bytes_allocated", Unit: Bytes})
	BytesAtPeak    = NewMetric(19, MetricInfo{Name: "bytes_at_peak", Unit: Bytes})
	BytesLeaked    = NewMetric(20, MetricInfo{Name: "bytes_leaked", Unit: Bytes})
	BlocksLeaked   = NewMetric(21, MetricInfo{Name: "blocks_leaked", Unit: Count})

	BytesMapped = NewMetric(42, MetricInfo{Name: "bytes_mapped", About: "The size of the mappings of a file", Unit: Bytes})
	// SystemCallSamples are counted among the Samples too.
	SystemCallSamples = NewMetric(43, MetricInfo{Name: "system_call_samples", About: "The samples that fell in system calls", Unit: Count})
)

const (
	// MaxMetrics bounds the numbers of the metrics above.
	MaxMetrics = 224
	// FirstCounter+i is the counter named Run.Counters[i].
	FirstCounter Metric = 1000
)

var metrics = [MaxMetrics + 1]MetricInfo{MaxMetrics: {Unit: Count}} // the last is that of every counter

// NewMetric enters a row in the table, while packages are initialised.
func NewMetric(m Metric, info MetricInfo) Metric {
	if m >= MaxMetrics || metrics[m].Name != "" {
		panic("the number of the metric " + info.Name + " is not free")
	}
	metrics[m] = info
	return m
}

// Metrics lists the table, in the order of the numbers.
func Metrics() (all []Metric) {
	for m := range Metric(MaxMetrics) {
		if !m.IsOfLaterRelease() {
			all = append(all, m)
		}
	}
	return all
}

// Info returns the metric's row.
func (m Metric) Info() *MetricInfo { return &metrics[min(m, MaxMetrics)] }

// IsSampled says whether the metric counts samples, and so is subject to chance.
func (m Metric) IsSampled() bool { return m.Info().Period != "" }

// IsOfLaterRelease says whether a metric has one of the numbers that are kept free.
func (m Metric) IsOfLaterRelease() bool { return m < FirstCounter && m.Info().Name == "" }

// Combine joins two amounts of the metric.
func (m Metric) Combine(a, b int64) int64 {
	return [...]int64{Sum: a + b, Least: min(a, b), Most: max(a, b)}[m.Info().Rule]
}

// TimeOf returns the time, on a metric's clock, that an amount of 1 stands for. It is 0 for a metric with no clock.
func (r *Run) TimeOf(m Metric) time.Duration {
	switch {
	case m.IsSampled():
		return r.Interval
	case m.Info().Unit == Nanoseconds:
		return time.Nanosecond
	}
	return 0
}

// MainMetric is the one that a run's profile is in.
func (r *Run) MainMetric() Metric {
	if r.Mode == Traced {
		return Time
	}
	return Samples
}

// CounterMetric returns the metric of a counter, which it adds to the list of a run's counters unless it is there.
func CounterMetric(counters *[]string, name string) Metric {
	if !slices.Contains(*counters, name) {
		*counters = append(slices.Clip(*counters), name)
	}
	return FirstCounter + Metric(slices.Index(*counters, name))
}
