package pprof

import (
	"slices"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
)

// All time off the CPU is one sample type, whose samples have their cause as a label.
const causeLabel = "cause"

var anyCause = experiment.Causes[0]

func waitTypes() []sampleType {
	named := func(name string, m experiment.Metric) sampleType {
		return sampleType{&profile.ValueType{Type: name, Unit: string(experiment.Nanoseconds)}, m, 1}
	}
	return []sampleType{named("blocked", anyCause), named("lock_held", experiment.LockHeld), named("idle", experiment.IdleTime)}
}

// dropUnusedWaitTypes leaves out those of the last sample types that no sample has.
func (b *builder) dropUnusedWaitTypes(totals map[sampleKey][]int64) {
	for i := len(b.types) - 1; i >= len(b.types)-len(waitTypes()); i-- {
		isUsed := false
		for _, values := range totals {
			isUsed = isUsed || values[i] != 0
		}
		if isUsed {
			continue
		}
		b.profile.SampleType = slices.Delete(b.profile.SampleType, i, i+1)
		for key, values := range totals {
			totals[key] = slices.Delete(values, i, i+1)
		}
	}
}
