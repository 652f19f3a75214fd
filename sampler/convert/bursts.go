package convert

import (
	"cmp"
	"iter"

	"pat/internal/object"
	"pat/internal/object/burst"
	"pat/sampler/xf"
)

// bursts yields what the process's hot code really ran, each thread's in the order of time.
func (r *recording) bursts() iter.Seq[burst.Burst] {
	return func(yield func(burst.Burst) bool) {
		if r.raw.Bursts == nil {
			return
		}
		replayers, places := map[*binary]*burst.Replayer{}, &twinPlaces{recording: r}
		var all []xf.BurstEvent
		for i := range r.raw.Bursts {
			logged := &r.raw.Bursts[i]
			all = logged.AppendEvents(all[:0])
			for events := all; len(events) > 0; {
				var code *binary
				var original []burst.Event
				if code, original, events = places.ofOneFile(events); code == nil || code.file == nil || code.namesOnly {
					continue
				}
				if replayers[code] == nil {
					replayers[code] = &burst.Replayer{File: code.file, VectorBits: r.vectorBits}
				}
				runs := replayers[code].Replay(original, r.biasOf(code))
				for k, steps := range runs {
					b := burst.Burst{Thread: logged.Thread, File: code.file, Weight: int64(logged.Weight), Steps: steps}
					if len(events) == 0 && k == len(runs)-1 && logged.PaceTicks < largestAmount {
						b.TripTime = float64(logged.PaceTicks) * r.nsPerTick / xf.PacedTrips
					}
					if !yield(b) {
						return
					}
				}
			}
		}
	}
}

// twinPlaces turns the places in a process's twins into those of the original code. It reuses its memory.
type twinPlaces struct {
	*recording
	recent [1 << 12]twinPlace
	events []burst.Event
}

type twinPlace struct {
	place    uint64
	code     *binary // nil if the place is in no twin
	original object.Addr
}

func (t *twinPlaces) find(place uint64) *twinPlace {
	const leastApart = 16
	found := &t.recent[place/leastApart%uint64(len(t.recent))]
	if found.place != place {
		// The place is a return address, so the byte before it is still the probe's.
		key := t.keyOf(xf.NewCode(0, place-1))
		old, inProbe := key.binary.spans.Original(key.address)
		if *found = (twinPlace{place: place, original: object.Addr(old)}); inProbe {
			found.code = cmp.Or(key.binary.library, key.binary)
			found.code.open()
		}
	}
	return found
}

// ofOneFile takes events up to the first of another file.
func (t *twinPlaces) ofOneFile(events []xf.BurstEvent) (code *binary, original []burst.Event, rest []xf.BurstEvent) {
	code, t.events = t.find(events[0].Place).code, t.events[:0]
	for _, e := range events {
		found := t.find(e.Place)
		if found.code != code {
			break
		}
		t.events = append(t.events, burst.Event{Address: found.original, IsMark: e.IsMark, Value: e.Value})
	}
	return code, t.events, events[len(t.events):]
}

func (r *recording) biasOf(b *binary) (bias uint64) {
	for _, m := range r.raw.Modules {
		if int(m.Number) < len(r.modules) && r.modules[m.Number] == b {
			bias = m.Bias
		}
	}
	return bias
}

// addBurstCosts keeps the bursts out of the time of the code that they logged.
func (r *recording) addBurstCosts() {
	for _, b := range r.raw.Bursts {
		holder := r.raw.NodeAt(uint64(b.Node))
		if holder != xf.None && !kinds[r.raw.Nodes[holder].Kind].isTimed {
			holder = xf.None
		}
		if r.nsPerTick > 0 {
			ticks := float64(b.CostNs) / r.nsPerTick
			r.take(holder, b.Thread, ticks*r.stretch(b.Thread))
			r.process.ProbeCost += r.duration(ticks)
		}
	}
}
