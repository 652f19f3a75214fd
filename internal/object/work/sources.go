package work

import "pat/internal/object/dataflow"

// source is an earlier step whose result a step waits for.
type source struct {
	step int32
	role role
}

type role uint8

const (
	asValue   role = iota
	asKey          // a divisor, or what an FMA adds to
	asAddress      // of its access
	asStored       // the store of what it loads
)

func (r *run) sourcesOf(at int32) []source {
	if at == 0 {
		return r.sources[:r.steps[0].sources]
	}
	return r.sources[r.steps[at-1].sources:r.steps[at].sources]
}

// findSources follows values through registers and memory.
func (r *run) findSources() {
	const grain = 4 // bytes
	if r.stores == nil {
		r.stores = map[uint64]int32{}
	}
	clear(r.stores)
	r.sources = r.sources[:0]
	var writers [64]int32 // one more than the step
	var pushes []int32
	add := func(regs dataflow.Regs, as role) {
		for reg := range regs.All() {
			if from := writers[reg] - 1; from != none {
				r.sources = append(r.sources, source{from, as})
			}
		}
	}
	for at := range int32(len(r.steps)) {
		s := &r.steps[at]
		reads, writes := s.Reads, s.Writes
		if s.Exchanges { // it only renames
			reads = 0
		} else if r.isOpaqueCall(at) {
			abi := s.file.Image.CPU
			for reg := range abi.Arguments.All() {
				if from := writers[reg] - 1; from != none && r.steps[from].Transfer != dataflow.Call {
					reads |= 1 << reg
				}
			}
			writes = abi.Volatile
		}
		add(reads&^s.Key, asValue)
		add(reads&s.Key, asKey)
		add(s.Address, asAddress)
		switch {
		case s.OnStack && s.Stored > 0:
			pushes = append(pushes, at)
		case s.OnStack && len(pushes) > 0:
			r.sources, pushes = append(r.sources, source{pushes[len(pushes)-1], asStored}), pushes[:len(pushes)-1]
		case s.access != nil:
			r.followMemory(at, s.data/grain, (s.data+uint64(max(s.Loaded, s.Stored)/uint16(max(s.Elements, 1)))-1)/grain)
		}
		s.sources = int32(len(r.sources))
		s.write(&writers, writes, at+1)
	}
}

func (r *run) isOpaqueCall(at int32) bool {
	return r.steps[at].Transfer == dataflow.Call && (int(at)+1 == len(r.steps) || r.steps[at+1].depth <= r.steps[at].depth)
}

// followMemory takes the first and last grain of an access. Of bytes that share a grain, only the same address counts.
func (r *run) followMemory(at int32, first, last uint64) {
	s, latest := &r.steps[at], int32(none)
	for grain := first; grain <= last; grain++ {
		if store, found := r.stores[grain]; found && (r.steps[store].Stored >= 4 || r.steps[store].data == s.data) {
			latest = max(latest, store)
		}
		if s.Stored > 0 {
			r.stores[grain] = at
		}
	}
	if s.Loaded > 0 && latest != none {
		r.sources = append(r.sources, source{latest, asStored})
	}
}

func (i *instruction) write(writers *[64]int32, regs dataflow.Regs, value int32) {
	stack := writers[dataflow.StackTop:]
	if i.Exchanges {
		for reg := range regs.All() {
			stack[0], writers[reg] = writers[reg], stack[0]
		}
		return
	}
	if i.Pushes > 0 {
		copy(stack[i.Pushes:], stack)
	}
	for reg := range regs.All() {
		writers[reg] = value
	}
	if i.Pops > 0 {
		copy(stack, stack[i.Pops:])
	}
}
