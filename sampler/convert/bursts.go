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
		replayers := map[*binary]*burst.Replayer{}
		for i := range r.raw.Bursts {
			logged := &r.raw.Bursts[i]
			for events := logged.Events(); len(events) > 0; {
				var code *binary
				var original []burst.Event
				if code, original, events = r.eventsOfOneFile(events); code.file == nil || code.namesOnly {
					continue
				}
				if replayers[code] == nil {
					replayers[code] = &burst.Replayer{File: code.file}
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

// eventsOfOneFile takes events up to the first of another file, and gives them their places in the original code.
func (r *recording) eventsOfOneFile(events []xf.BurstEvent) (code *binary, original []burst.Event, rest []xf.BurstEvent) {
	module := r.resolve(xf.NewCode(0, events[0].Place)).Module()
	b, places := r.binaryOf(module), map[uint64]object.Addr{}
	original = make([]burst.Event, 0, len(events))
	for i, e := range events {
		address, known := places[e.Place]
		if !known {
			place := r.resolve(xf.NewCode(0, e.Place))
			if place.Module() != module {
				rest = events[i:]
				break
			}
			// The place is a return address, so the byte before it is still the probe's.
			old, _ := b.spans.Original(place.Offset() - 1)
			address, places[e.Place] = object.Addr(old), object.Addr(old)
		}
		original = append(original, burst.Event{Address: address, IsMark: e.IsMark, Value: e.Value})
	}
	if b.spans == nil {
		original = nil
	}
	code = cmp.Or(b.library, b)
	code.open()
	return code, original, rest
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
		r.take(holder, b.Thread, float64(b.Ticks)*r.stretch(b.Thread))
		r.process.ProbeCost += r.duration(float64(b.Ticks))
	}
}
