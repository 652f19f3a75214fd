package pprof

import (
	"github.com/google/pprof/profile"

	"pat/internal/experiment"
)

// All time off the CPU is one sample type, whose samples have their cause as a label.
const causeLabel = "cause"

var anyCause = experiment.Causes[0]

func waitTypes() []sampleType {
	named := func(name string, m experiment.Metric) sampleType {
		return sampleType{&profile.ValueType{Type: name, Unit: string(experiment.Nanoseconds)}, m, 1, true}
	}
	return []sampleType{named("blocked", anyCause), named("lock_held", experiment.LockHeld), named("idle", experiment.IdleTime)}
}
