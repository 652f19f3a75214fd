package flow

// Parts are decoded from end to end, so all their code is known from the start, and only the edges are in doubt.
// Switch tables are found by walking those edges backwards, and add edges in turn; so blocks are cut again until
// the tables stay the same.

import (
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"sync"

	"pat/internal/object/cpu"
)

// mostRounds bounds how deep switches may nest when their table addresses are all loaded ahead of the outermost.
const mostRounds = 8

// builder holds what is known of each instruction while blocks are being cut.
type builder struct {
	*Graph
	facts   []instFacts
	answers map[question]answer // about the blocks as they are now cut
}

type instFacts struct {
	target, pad int32 // instructions, or None
	block       int32
	leads       bool // starts a block, whatever the switches turn out to be
	stops       bool // a call that never returns
}

func (m *Image) analyse(entry Addr, linkedFrom map[Addr][]Addr) (*Graph, error) {
	b := builder{Graph: &Graph{Entry: entry, image: m}}
	for seeds, known := []Addr{entry}, 0; len(seeds) > known; {
		known = len(seeds)
		if err := b.gather(seeds, linkedFrom); err != nil {
			return nil, err
		}
		if err := b.survey(); err != nil {
			return nil, err
		}
		b.settleSwitches()
		seeds = sorted(append(seeds, b.coldCases()...))
	}
	b.dropBases()
	b.resumeAfterCalls()
	b.guessComputedJumps()
	for _, label := range b.Labels {
		if block := b.BlockAt(label); !b.Blocks[block].Reachable && !b.isPadding(block) {
			return nil, dataError(label)
		}
	}
	for _, block := range b.Blocks {
		if block.Reachable && b.Insts[block.First].IsData() {
			return nil, dataError(block.Start)
		}
	}
	if err := b.findLoops(); err != nil {
		return nil, err
	}
	b.writes = sync.OnceValue(b.Graph.findWrites)
	return b.Graph, nil
}

func dataError(address Addr) error {
	return fmt.Errorf("it holds data among its instructions, at %v", address)
}

// survey finds all that does not depend on switches: entries, landing pads, labels and the targets of jumps.
func (b *builder) survey() error {
	b.facts = make([]instFacts, len(b.Insts))
	for i := range b.facts {
		b.facts[i].target, b.facts[i].pad = None, None
	}
	b.Entries, b.LandingPads, b.Labels, b.Switches = []Addr{b.Entry}, nil, nil, nil
	for _, part := range b.Parts {
		b.surveyPart(part)
	}
	b.LandingPads = sorted(b.LandingPads)
	for i := range b.Insts {
		if err := b.surveyInst(i); err != nil {
			return err
		}
	}
	b.Entries = sorted(b.Entries)
	b.Labels = slices.DeleteFunc(sorted(b.Labels), func(a Addr) bool { return has(b.Entries, a) || b.isData(a) })
	for _, address := range slices.Concat(b.Entries, b.LandingPads, b.Labels) {
		i := b.InstAt(address)
		if i == None {
			return dataError(address)
		}
		b.facts[i].leads = true
	}
	return nil
}

func (b *builder) isData(address Addr) bool {
	i := b.InstAt(address)
	return i != None && b.Insts[i].IsData()
}

func sorted(addresses []Addr) []Addr {
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func has(sorted []Addr, address Addr) bool {
	_, found := slices.BinarySearch(sorted, address)
	return found
}

func (b *builder) surveyPart(part Part) {
	b.facts[b.InstAt(part.Start)].leads = true
	if !part.Cold {
		b.Entries = append(b.Entries, part.Start)
	}
	symbols := b.image.Symbols()
	for i := sort.Search(len(symbols), func(i int) bool { return symbols[i].Address > part.Start }); i < len(symbols); i++ {
		if symbols[i].Address >= part.End {
			break
		}
		b.Entries = append(b.Entries, symbols[i].Address)
	}
	taken := b.image.AddressTaken()
	first, _ := slices.BinarySearch(taken, part.Start+1)
	limit, _ := slices.BinarySearch(taken, part.End)
	b.Labels = append(b.Labels, taken[first:limit]...)

	for _, site := range part.callSites() {
		if site.LandingPad == 0 {
			continue
		}
		b.LandingPads = append(b.LandingPads, site.LandingPad)
		pad, calls := int32(b.InstAt(site.LandingPad)), false
		first := sort.Search(len(b.Insts), func(i int) bool { return b.Insts[i].End() > site.Start })
		for i := first; i < len(b.Insts) && b.Insts[i].End() <= site.End; i++ {
			if b.Insts[i].IsCall() {
				b.facts[i].pad, calls = pad, true
			}
		}
		if !calls && site.End > site.Start { // under -fnon-call-exceptions, a fault throws
			b.facts[first].pad = pad
		}
	}
}

func (b *builder) surveyInst(i int) error {
	inst, facts := &b.Insts[i], &b.facts[i]
	switch {
	case inst.IsDirect() && b.PartAt(inst.Target()) != nil:
		target := b.InstAt(inst.Target())
		if target == None {
			return fmt.Errorf("the jump at %v goes into the middle of an instruction", inst.Address)
		}
		if inst.Flow == cpu.Call {
			b.Entries = append(b.Entries, inst.Target())
		} else {
			facts.target, b.facts[target].leads = int32(target), true
		}
	case inst.Traits&(cpu.PCRelative|cpu.Paged) == cpu.PCRelative && b.PartAt(inst.Operand) != nil:
		if inst.Operation().Op != cpu.LoadAddress && !b.isData(inst.Operand) {
			return dataError(inst.Operand)
		}
		b.Labels = append(b.Labels, inst.Operand)
	case inst.Traits&cpu.Paged != 0:
		b.surveyPage(i)
	case b.image.File.Type == elf.ET_EXEC && inst.Flow == cpu.Next && inst.Len > 4: // long enough to hold an address
		o := inst.Operation()
		if number := Addr(o.From.Value); o.Op == cpu.Move && number >= b.Parts[0].Start {
			if i := b.InstAt(number); i > 0 && b.Insts[i-1].Flow != cpu.Next && !b.Insts[i].IsPadding() {
				b.Labels = append(b.Labels, number) // perhaps a mere number, so it must look like a label
			}
		}
	}
	if inst.IsCall() {
		facts.stops = !b.image.callReturns(inst) || b.nothingFollows(i)
	}
	if ends := inst.Flow != cpu.Next && !inst.IsCall() || facts.stops || facts.pad != None; ends && i+1 < len(b.Insts) {
		b.facts[i+1].leads = true
	}
	facts.leads = facts.leads || inst.IsData()
	return nil
}

// surveyPage finds the labels whose address is made from a page of the function's own.
func (b *builder) surveyPage(at int) {
	const size, reach = 4096, 24
	page := b.Insts[at].Operand
	if !slices.ContainsFunc(b.Parts, func(p Part) bool { return p.Start < page+size && page < p.End }) {
		return
	}
	for i := at + 1; i < min(at+reach, len(b.Insts)); i++ {
		if op := b.Insts[i].Operation().Op; op == cpu.Add || op == cpu.LoadAddress {
			if label, found := b.image.Refers(&b.Insts[i]); found && b.PartAt(label) != nil {
				b.Labels = append(b.Labels, label)
			}
		}
	}
}

// nothingFollows reports whether a call is the last of its part, or comes just before a landing pad.
func (b *builder) nothingFollows(call int) bool {
	end := b.PartAt(b.Insts[call].Address).End
	for i := call; b.Insts[i].End() != end; i++ {
		if has(b.LandingPads, b.Insts[i].End()) || b.Insts[i+1].IsData() {
			return true
		}
		if !b.Insts[i+1].IsPadding() {
			return false
		}
	}
	return true
}

func (b *builder) settleSwitches() {
	alike := func(x, y Switch) bool {
		return x.Jump == y.Jump && x.Bounded == y.Bounded && slices.Equal(x.Targets, y.Targets)
	}
	b.cutBlocks()
	for range mostRounds {
		found := b.findSwitches()
		if slices.EqualFunc(found, b.Switches, alike) {
			return
		}
		b.Switches = found
		b.cutBlocks()
	}
}

func (b *builder) cutBlocks() {
	cases := make([]bool, len(b.Insts))
	for _, s := range b.Switches {
		for _, target := range s.Targets {
			if i := b.InstAt(target); i != None {
				cases[i] = true
			}
		}
	}
	count := int32(0)
	for i := range b.facts {
		if b.facts[i].leads || cases[i] {
			count++
		}
		b.facts[i].block = count - 1
	}
	b.Blocks = make([]Block, count)
	edges := make([]Edge, 4*count) // room for the usual block, to save many small allocations
	for i := range b.Insts {
		block := &b.Blocks[b.facts[i].block]
		if block.Limit == 0 {
			*block = Block{Start: b.Insts[i].Address, First: i, Loop: None, Succs: edges[:0:2], Preds: edges[2:2:4]}
			edges = edges[4:]
		}
		block.End, block.Limit = b.Insts[i].End(), i+1
	}
	for block := range b.Blocks {
		b.Blocks[block].Ending = b.connectBlock(block)
	}
	joined := make([]int, count)
	for n, s := range b.Switches {
		from := int(b.facts[s.Jump].block)
		b.Blocks[from].Ending = Switches
		for _, target := range s.Targets {
			if to := b.BlockAt(target); to != None && joined[to] != n+1 {
				joined[to] = n + 1
				b.connect(from, to, Case)
			}
		}
	}
	for _, entry := range b.Entries {
		b.reach(b.BlockAt(entry))
	}
}

func (b *builder) connectBlock(block int) Ending {
	inst, facts := b.last(block), b.facts[b.Blocks[block].Limit-1]
	if facts.pad != None {
		b.connect(block, int(b.facts[facts.pad].block), Exception)
	}
	ending := Continues
	switch {
	case inst.Flow == cpu.Return:
		return Returns
	case inst.Flow == cpu.Trap || facts.stops:
		return Stops
	case inst.Flow == cpu.IndirectJump:
		return Computed
	case facts.target != None:
		b.connect(block, int(b.facts[facts.target].block), Taken)
	case inst.Flow == cpu.Jump || inst.Flow == cpu.Branch:
		ending = TailCall
	}
	switch {
	case inst.Flow == cpu.Jump:
	case block+1 < len(b.Blocks) && b.Blocks[block+1].Start == inst.End():
		b.connect(block, block+1, Fall)
	case ending == Continues:
		return FallsOut
	}
	return ending
}
