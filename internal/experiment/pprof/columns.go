package pprof

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
)

// columns says which values of a profile's samples are which. An absent one is none.
type columns struct {
	samples, cpu int
	others       []column
	mode         experiment.Mode // Traced if it has all that a traced run exports
	cpuUnit      time.Duration
	interval     time.Duration
	note         string
}

type column struct {
	metric experiment.Metric
	index  int
}

var timeUnits = map[string]time.Duration{
	"nanoseconds": time.Nanosecond, "microseconds": time.Microsecond, "milliseconds": time.Millisecond, "seconds": time.Second,
	"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
}

func findColumns(p *profile.Profile) (columns, error) {
	find := func(fits func(*profile.ValueType) bool) int { return slices.IndexFunc(p.SampleType, fits) }
	samples := experiment.Samples.Info()
	c := columns{
		// Converted perf data has "cycles_sample" and the like.
		samples: find(func(t *profile.ValueType) bool {
			return t.Type == samples.Name || t.Type == "sample" || strings.HasSuffix(t.Type, "_sample")
		}),
		cpu:  find(func(t *profile.ValueType) bool { return t.Type == samples.Period && timeUnits[t.Unit] != 0 }),
		mode: experiment.Traced,
	}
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
	if c.samples == none && c.cpu == none {
		var types []string
		for _, t := range p.SampleType {
			types = append(types, t.Type)
		}
		return c, fmt.Errorf("it measures %q, not CPU time; give a CPU profile", strings.Join(types, ", "))
	}
	if err := c.check(p); err != nil {
		return c, err
	}
	c.findInterval(p)
	return c, nil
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

func (c *columns) findInterval(p *profile.Profile) {
	if p.PeriodType != nil {
		c.interval = max(0, time.Duration(p.Period)*timeUnits[p.PeriodType.Unit])
	}
	if c.cpu != none {
		c.cpuUnit = timeUnits[p.SampleType[c.cpu].Unit]
		var total, divisor time.Duration
		var samples int64
		for _, sample := range p.Sample {
			cpu := time.Duration(sample.Value[c.cpu]) * c.cpuUnit
			for total += cpu; cpu > 0; {
				divisor, cpu = cpu, divisor%cpu
			}
			if c.samples != none {
				samples += sample.Value[c.samples]
			}
		}
		if samples > 0 && total > 0 {
			c.interval = total / time.Duration(samples)
		} else if divisor > 0 && (c.interval == 0 || divisor%c.interval != 0) {
			c.interval = divisor // so that every time is a whole number of samples
		}
	}
	if c.interval <= 0 {
		c.interval = 10 * time.Millisecond
		c.note = "The profile does not say how much time a sample stands for. Its shares are right; its seconds assume 10 ms."
	}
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
		add(experiment.Samples, sample.Value[c.cpu]*int64(c.cpuUnit)/int64(c.interval))
	}
	for _, other := range c.others {
		add(other.metric, sample.Value[other.index])
	}
	return values
}
