package jobs

import (
	"cmp"
	"slices"
	"strings"
)

// totals sums up some steps.
type totals struct {
	labels                 []string
	steps, unended         int
	coreHours              float64
	waste                  waste
	mpiHours               float64
	ioHours                float64
	deviceHours, busyHours float64
	memoryHours            float64 // MiB times hours
	largestMemoryMiB       float64 // of one rank
	cores                  []float64
}

func (t *totals) add(s *Step) {
	t.steps++
	if s.Ending != Completed {
		t.unended++
	}
	t.coreHours += s.CoreHours()
	for cause, hours := range s.waste() {
		t.waste[cause] += hours
	}
	t.mpiHours += s.CoreHours() * (s.Shares.MPI + s.Shares.MPIWait) / 100
	t.ioHours += s.CoreHours() * s.Shares.IO / 100
	t.deviceHours += s.DeviceHours()
	t.busyHours += s.DeviceHours() * s.DeviceBusy / 100
	t.memoryHours += s.MemoryMiB * s.Elapsed / 3600
	t.largestMemoryMiB = max(t.largestMemoryMiB, s.RankMemoryMiB)
	t.cores = append(t.cores, float64(s.Cores))
}

func (t *totals) percent(hours float64) float64 { return 100 * ratio(hours, t.coreHours) }
func (t *totals) mpiPercent() float64           { return t.percent(t.mpiHours) }
func (t *totals) ioPercent() float64            { return t.percent(t.ioHours) }
func (t *totals) memoryPerCore() float64        { return ratio(t.memoryHours, t.coreHours) }

func (w waste) sum() (hours float64) {
	for _, part := range w {
		hours += part
	}
	return hours
}

func (w waste) chiefCause() string {
	if w.sum() == 0 {
		return ""
	}
	return causes[slices.Index(w[:], slices.Max(w[:]))].label
}

func ratio(part, whole float64) float64 {
	if whole < 1e-12 {
		return 0
	}
	return part / whole
}

// median reorders the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// group puts the largest group first, but dates and sizes in their own order.
func group(steps []*Step, by ...key) (groups []*totals) {
	known := map[[9]string]*totals{}
	for _, s := range steps {
		var labels [9]string
		for i, k := range by {
			labels[i] = k.of(s)
		}
		t := known[labels]
		if t == nil {
			t = &totals{labels: slices.Clone(labels[:len(by)])}
			known[labels], groups = t, append(groups, t)
		}
		t.add(s)
	}
	slices.SortStableFunc(groups, func(a, b *totals) int {
		for i, k := range by {
			// A longer size is a larger one.
			order := cmp.Or(cmp.Compare(len(a.labels[i]), len(b.labels[i])), strings.Compare(a.labels[i], b.labels[i]))
			if k.isOrdered && order != 0 {
				return order
			}
		}
		return cmp.Compare(b.coreHours, a.coreHours)
	})
	return groups
}
