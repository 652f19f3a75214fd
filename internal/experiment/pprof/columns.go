package pprof

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
)

// columns says which values of a profile's samples are which. An absent one is none.
type columns struct {
	samples, cpu int // cpu is any time that samples stand for
	others       []column
	mode         experiment.Mode // Traced if it has all that a traced run exports
	cpuUnit      time.Duration
	interval     time.Duration
	notes        []string
	carried      time.Duration // the time so far, less that of the samples made of it
}

type column struct {
	metric experiment.Metric
	index  int
}

var timeUnits = map[string]time.Duration{
	"nanoseconds": time.Nanosecond, "microseconds": time.Microsecond, "milliseconds": time.Millisecond, "seconds": time.Second,
	"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
	"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond, "second": time.Second,
	"minutes": time.Minute, "hours": time.Hour,
}

// The names that profilers give to CPU time, and to time that may include waiting. The delay of a lock profile is neither.
var (
	cpuName  = regexp.MustCompile(`(?i)cpu|task.clock|itimer|^samples?$`)
	wallName = regexp.MustCompile(`(?i)wall|real|elapsed|^time$|^duration$`)
)

func isTime(t *profile.ValueType, name *regexp.Regexp) bool {
	return t != nil && timeUnits[t.Unit] != 0 && name.MatchString(t.Type)
}

func findColumns(p *profile.Profile) (columns, error) {
	find := func(fits func(*profile.ValueType) bool) int { return slices.IndexFunc(p.SampleType, fits) }
	samples := experiment.Samples.Info()
	c := columns{
		// Converted perf data has "cycles_sample" and the like.
		samples: find(func(t *profile.ValueType) bool {
			return timeUnits[t.Unit] == 0 && (t.Type == samples.Name || t.Type == "sample" || strings.HasSuffix(t.Type, "_sample"))
		}),
		cpu:  find(func(t *profile.ValueType) bool { return isTime(t, cpuName) }),
		mode: experiment.Traced,
	}
	if c.cpu == none {
		c.cpu = find(func(t *profile.ValueType) bool { return isTime(t, wallName) })
		if c.cpu != none || isTime(p.PeriodType, wallName) {
			c.notes = append(c.notes, "The profile does not say that its time is CPU time, so its samples may include waiting.")
		}
	}
	// Some profiles of memory and of locks call their count of events "samples".
	weighsOther := find(func(t *profile.ValueType) bool { return t.Unit == string(experiment.Bytes) || timeUnits[t.Unit] != 0 }) != none ||
		p.PeriodType != nil && p.PeriodType.Unit == string(experiment.Bytes)
	for _, m := range experiment.Metrics() {
		info := m.Info()
		index := find(func(t *profile.ValueType) bool {
			return t.Type == info.Name && (t.Unit == string(info.Unit) || info.Unit == experiment.Count)
		})
		if index != none && info.Export != 0 && m != experiment.Samples {
			c.others = append(c.others, column{m, index})
		} else if info.Export == experiment.TracedRuns {
			c.mode = experiment.Sampled
		}
	}
	c.others = slices.DeleteFunc(c.others, func(other column) bool {
		return c.mode != experiment.Traced && other.metric.Info().Export == experiment.TracedRuns
	})
	if c.cpu == none && (c.samples == none || weighsOther) {
		var types []string
		for _, t := range p.SampleType {
			types = append(types, t.Type)
		}
		return c, fmt.Errorf("it measures %q, not CPU time; give a CPU profile", strings.Join(types, ", "))
	}
	if err := c.check(p); err != nil {
		return c, err
	}
	err := c.findInterval(p)
	return c, err
}

func (c *columns) check(p *profile.Profile) error {
	empty, read := true, append([]column{{index: c.samples}, {index: c.cpu}}, c.others...)
	for _, sample := range p.Sample {
		for _, column := range read {
			if column.index != none && sample.Value[column.index] < 0 {
				return errors.New("it holds negative values, as the difference of two profiles does; give one of the two")
			}
			empty = empty && (column.index == none || sample.Value[column.index] == 0)
		}
	}
	if empty {
		return errors.New("it holds no CPU samples; profile a longer run")
	}
	return nil
}

func (c *columns) findInterval(p *profile.Profile) error {
	if p.PeriodType != nil {
		c.interval = max(0, time.Duration(p.Period)*timeUnits[p.PeriodType.Unit])
	}
	if c.cpu != none {
		if err := c.fitInterval(p); err != nil {
			return err
		}
	}
	if c.interval <= 0 {
		c.interval = 10 * time.Millisecond
		c.notes = append(c.notes,
			"The profile does not say how much time a sample stands for. Its shares are right; its seconds assume 10 ms.")
	}
	return nil
}

// fitInterval makes the samples stand for the profile's column of time. Where its own counts cannot, they are made of that.
func (c *columns) fitInterval(p *profile.Profile) error {
	const mostMade, leastInterval = 500_000, 10 * time.Microsecond
	c.cpuUnit = timeUnits[p.SampleType[c.cpu].Unit]
	var total, divisor time.Duration
	var samples float64
	for _, sample := range p.Sample {
		if sample.Value[c.cpu] > int64((math.MaxInt64/2-total)/c.cpuUnit) {
			return errors.New("its times add up to over a century, so it is damaged or their unit is wrong")
		}
		cpu := c.timeOf(sample)
		for total += cpu; cpu > 0; {
			divisor, cpu = cpu, divisor%cpu
		}
		if c.samples != none {
			samples += float64(sample.Value[c.samples])
		}
	}
	if total == 0 {
		return nil
	}
	if samples > 0 && c.countsFit(p, float64(total)/samples, total) {
		c.interval = time.Duration(math.Round(float64(total) / samples))
		return nil
	}
	if c.samples = none; c.interval > 0 && divisor%c.interval == 0 {
		return nil
	}
	if c.interval = divisor; total/divisor > mostMade || divisor < leastInterval {
		for c.interval = time.Microsecond; total/c.interval > mostMade; {
			c.interval *= 10
		}
	}
	// A few large times may share a divisor by chance, and a handful of samples would pass for a poor profile.
	for c.interval > 10*time.Millisecond && total/c.interval < mostMade/10 && c.interval%10 == 0 {
		c.interval /= 10
	}
	c.notes = append(c.notes, fmt.Sprintf("The profile gives times, with no samples of one length. Each %v is shown as a sample, "+
		"so the times and shares are its own, but their sampling error is not known.", c.interval))
	return nil
}

// countsFit says whether samples of one length put all but a hundredth of the time where the profile has it.
func (c *columns) countsFit(p *profile.Profile, interval float64, total time.Duration) bool {
	const leastInterval = 100 // ns, so that rounding it costs little
	var misplaced float64
	for _, sample := range p.Sample {
		misplaced += math.Abs(float64(sample.Value[c.samples])*interval-float64(c.timeOf(sample))) / 2
	}
	return interval >= leastInterval && misplaced <= float64(total)/100
}

func (c *columns) timeOf(sample *profile.Sample) time.Duration {
	return time.Duration(sample.Value[c.cpu]) * c.cpuUnit
}

func (c *columns) appendValues(values []experiment.Value, sample *profile.Sample, at experiment.ContextID) []experiment.Value {
	add := func(metric experiment.Metric, amount int64) {
		if amount > 0 {
			values = append(values, experiment.Value{Amount: amount, Context: at, Metric: metric})
		}
	}
	if c.samples != none {
		add(experiment.Samples, sample.Value[c.samples])
	} else {
		// What rounding leaves goes to the next, so that many short times add up.
		c.carried += c.timeOf(sample)
		count := (c.carried + c.interval/2) / c.interval
		c.carried -= count * c.interval
		add(experiment.Samples, int64(count))
	}
	for _, other := range c.others {
		add(other.metric, sample.Value[other.index])
	}
	return values
}
