package work

import (
	"math/bits"
	"slices"

	"pat/internal/experiment"
	"pat/internal/object/dataflow"
)

// count adds the whole trips to the work of their loops.
func (r *run) count() {
	for i := range r.steps {
		if t := r.wholeTripOf(&r.steps[i]); t != nil {
			r.countStep(t, r.steps[i].instruction)
			r.countSharedDivide(t, int32(i))
		}
	}
	for i := range r.trips {
		t := &r.trips[i]
		if w := t.loop.Work; t.isWhole {
			w.Uneven = w.Uneven || t.flops != t.loop.allFlops
			w.UnevenBytes = w.UnevenBytes || w.Bytes != int64(t.bytes)*w.Trips
			w.Trips, w.Flops, w.Bytes = w.Trips+r.weight, w.Flops+r.weight*int64(t.flops), w.Bytes+r.weight*int64(t.bytes)
			if t.isLast {
				w.Exits += r.weight
			}
		}
	}
}

func (r *run) countStep(t *trip, i *instruction) {
	w, elements := t.loop.Work, r.weight*int64(max(i.Elements, 1))
	add := func(count *int64, holds bool, amount int64) {
		if holds {
			*count += amount
		}
	}
	takesPort := !i.isSecond || i.VectorBits > 0 // two scalars go as one vector does
	add(&w.Instructions, !i.isSecond, r.weight)
	add(&w.Loads, i.Loaded > 0 && takesPort, elements)
	add(&w.Stores, i.Stored > 0 && takesPort, elements)
	add(&w.Arithmetic, i.Unit >= dataflow.Logic, r.weight)
	add(&w.Multiplies, i.Unit == dataflow.Multiply || i.Unit == dataflow.FMA, r.weight)
	add(&w.Calls, i.Transfer == dataflow.Call, r.weight)
	if a := i.access; a != nil {
		add(&w.Strided, a.pattern == experiment.Strided, elements)
		add(&w.Irregular, a.pattern == experiment.Irregular, elements)
		add(&w.Gathers, i.node.isIndirect && i.Loaded > 0, elements)
		add(&w.Scatters, i.node.isIndirect && i.Stored > 0, elements)
		t.bytes += a.fresh
	}
	if i.Masked {
		w.Uneven, w.UnevenBytes = w.Uneven || i.Flops > 0, w.UnevenBytes || i.access != nil
	}
	if divides := dividesOf(w, i); divides != nil {
		*divides += r.weight
		add(&w.FixedDivides, i.node.hasFixedKey, r.weight)
		if t.loop.Culprits[divideCulprit] == 0 || i.node.hasFixedKey {
			t.loop.Culprits[divideCulprit] = i.address
		}
	}
	t.flops += int(i.Flops)
	t.loop.sizes.add(i)
}

// divisor is the step that gave one or, where that is in memory, its address.
type divisor struct {
	step int32
	data uint64
}

func (r *run) countSharedDivide(t *trip, at int32) {
	s := &r.steps[at]
	if s.Unit != dataflow.Divide || s.node.hasFixedKey {
		return
	}
	key := divisor{none, s.data}
	if from := slices.IndexFunc(r.sourcesOf(at), func(from source) bool { return from.role == asKey }); from >= 0 {
		key = divisor{step: r.sourcesOf(at)[from].step}
	} else if s.Key != 0 {
		return
	}
	if slices.Contains(t.divisors, key) {
		t.loop.Work.SharedDivides += r.weight
	} else {
		t.divisors = append(t.divisors, key)
	}
}

// dividesOf returns the count that an instruction belongs to, or nil.
func dividesOf(w *experiment.Work, i *instruction) *int64 {
	d := &w.Divides[widthOf(i)]
	switch isSingle := i.ElementBits < 64; {
	case i.Unit == dataflow.IntegerDivide:
		return &w.IntegerDivides
	case i.Unit == dataflow.Divide && isSingle:
		return &d.Single
	case i.Unit == dataflow.Divide:
		return &d.Double
	case i.Unit == dataflow.Root && isSingle:
		return &d.SingleRoot
	case i.Unit == dataflow.Root:
		return &d.Root
	}
	return nil
}

// widthOf is 0 for a scalar, and then 1, 2 and 3 for 128, 256 and 512 bits.
func widthOf(i *instruction) int { return min(bits.Len16(i.VectorBits>>7), 3) }

// widths tallies what size of values a loop works on.
type widths struct {
	computed, moved [4]int // bytes, by widthOf
	elements        [4]int // uses of values of 8, 16, 32 and 64 bits, in floating point
	integers        [4]int // and of others
}

func (w *widths) add(i *instruction) {
	size, isMoving := max(int(i.VectorBits), int(i.ElementBits))/8, i.access != nil && i.access.pattern != experiment.NoPattern
	if i.Unit >= dataflow.VectorInteger {
		w.computed[widthOf(i)] += size
	}
	if isMoving {
		w.moved[widthOf(i)] += int(max(i.Loaded, i.Stored))
	}
	switch at := min(bits.Len8(i.ElementBits>>4), 3); {
	case i.Unit >= dataflow.Compare:
		w.elements[at]++
	case i.ElementBits > 0 && (isMoving || i.Unit == dataflow.VectorInteger):
		w.integers[at]++
	}
}

// vector is 0 where scalars do as much of the work, as when a vector loop must add its lanes in order.
func (w *widths) vector() int {
	tally := w.computed
	if tally == [4]int{} {
		tally = w.moved
	}
	if tally[0] >= tally[1]+tally[2]+tally[3] {
		return 0
	}
	return 128 << slices.Index(tally[1:], slices.Max(tally[1:]))
}

func (w *widths) element() int {
	for _, tally := range [][]int{w.elements[:], w.integers[:]} {
		if most := slices.Max(tally); most > 0 {
			return 8 << slices.Index(tally, most)
		}
	}
	return 64
}
