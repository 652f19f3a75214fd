package flow

import (
	"slices"

	"pat/internal/object/cpu"
)

// JumpsFrom returns the tail calls that lead from the call around an address to a function of another file, as an
// address in each function that thus left no frame. Where they are not certain, it has the start of the first such.
// It is empty for a call that leaves the file at once.
func (m *Image) JumpsFrom(address Addr, isWanted func(name string) bool) []Addr {
	var first Addr
	if part, found := m.partAt(address); found {
		m.each(part, func(inst *cpu.Inst) bool {
			if inst.End() > address && inst.Flow == cpu.Call {
				_, first = m.callee(inst)
			}
			return inst.End() <= address
		})
	}
	if part, found := m.partAt(first); !found || part.Start != first {
		return nil
	}
	var chains [][]Addr
	seen := map[Addr]bool{}
	var follow func(start Addr, chain []Addr)
	follow = func(start Addr, chain []Addr) {
		const mostFunctions = 64
		part, found := m.partAt(start)
		if !found || part.Start != start || seen[start] || len(seen) == mostFunctions {
			return
		}
		seen[start] = true
		for _, jump := range m.tailCallsOf(part) {
			longer := append(slices.Clip(chain), jump.Address)
			if name, target := m.callee(&jump); target != 0 {
				follow(target, longer)
			} else if isWanted(name) {
				chains = append(chains, longer)
			}
		}
	}
	if follow(first, nil); len(chains) != 1 {
		return []Addr{first}
	}
	return chains[0]
}
