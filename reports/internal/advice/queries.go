package advice

import (
	"cmp"
	"maps"
	"pat/internal/experiment"
	"slices"
)

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

func sum[T any](list []T, amount func(T) float64) (total float64) {
	for _, member := range list {
		total += amount(member)
	}
	return total
}

// largest returns the first of the members with the most, or a zero value.
func largest[T any](list []T, amount func(T) float64) (found T) {
	if len(list) == 0 {
		return found
	}
	return slices.MaxFunc(list, func(a, b T) int { return cmp.Compare(amount(a), amount(b)) })
}

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, member := range list {
		if keep(member) {
			kept = append(kept, member)
		}
	}
	return kept
}

func (r *run) share(seconds float64) float64 { return ratio(seconds, r.mean.elapsed) }

func (r *run) overPEs(amount func(*pe) float64) float64 {
	return ratio(sum(r.pes, amount), float64(len(r.pes)))
}

func (r *run) most(amount func(*pe) float64) (most float64) {
	for _, p := range r.pes {
		most = max(most, amount(p))
	}
	return most
}

func (r *run) total(amounts []float64, where func(*site) bool) (total float64) {
	for id, amount := range amounts {
		if amount != 0 && where(&r.sites[id]) {
			total += amount
		}
	}
	return total
}

// secondsIn is the time of the samples in some contexts, on a quiet machine.
func (r *run) secondsIn(where func(*site) bool) float64 { return r.total(r.seconds, where) }
func (r *run) samplesIn(where func(*site) bool) float64 { return r.total(r.samples, where) }

// blame is the wall time of the samples in some contexts, or 0 if they are too few to go by.
func (r *run) blame(where func(*site) bool) float64 {
	if r.samplesIn(where) < namedSamples {
		return 0
	}
	return r.stretch * r.secondsIn(where)
}

func anywhere(*site) bool { return true }

func doing(a experiment.Activity) func(*site) bool {
	return func(s *site) bool { return s.activity == a }
}

// ranked is a function, loop or module with its time, or its samples.
type ranked struct {
	index   int32
	seconds float64
}

// ranking adds up amounts under the index that each context has, if any, and puts the largest first.
func (r *run) ranking(amounts []float64, where func(*site) bool, indexOf func(*site) int32) (list []ranked) {
	totals := map[int32]float64{}
	for id, amount := range amounts {
		if s := &r.sites[id]; amount != 0 && where(s) && indexOf(s) != none {
			totals[indexOf(s)] += amount
		}
	}
	for _, index := range slices.Sorted(maps.Keys(totals)) {
		list = append(list, ranked{index, totals[index]})
	}
	slices.SortStableFunc(list, func(a, b ranked) int { return cmp.Compare(b.seconds, a.seconds) })
	return list
}

func byFunction(s *site) int32 { return s.function }
func byLoop(s *site) int32     { return s.loop }
func byLeaf(s *site) int32     { return s.leaf }
func byRoutine(s *site) int32  { return s.routine }

// hottestSpot is the hottest line of the hottest user function among some contexts.
func (r *run) hottestSpot(amounts []float64, where func(*site) bool) spot {
	functions := r.ranking(amounts, where, byFunction)
	if len(functions) == 0 {
		return spot{none, none, none}
	}
	hottest, totals := spot{functions[0].index, functions[0].index, none}, map[spot]float64{}
	for id, amount := range amounts {
		if s := &r.sites[id]; s.function == hottest.function && amount != 0 && where(s) {
			if totals[s.spot] += amount; totals[s.spot] > totals[hottest] {
				hottest = s.spot
			}
		}
	}
	return hottest
}

func pick(when bool, then, otherwise float64) float64 {
	if when {
		return then
	}
	return otherwise
}
