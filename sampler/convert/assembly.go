package convert

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sort"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/paths"
	"pat/sampler/xf"
)

// The bounds on the instructions that an index keeps. The least share is that of source.
const (
	mostLoopInstructions = 5000
	mostInstructions     = 30000
)

// addInstructionSamples gives each sample in a loop to its instruction. It follows addSamples, which enters the loops.
func (r *recording) addInstructionSamples() {
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if !n.Kind.HoldsSamples() || n.Value(0) == 0 {
			continue
		}
		// In traced code, the mark of the open call may follow the last frame.
		frame := int32(i)
		for r.isKind(frame, xf.KindWithin) && r.stackOf(frame) == r.stackOf(r.raw.Nodes[frame].Parent) {
			frame = r.raw.Nodes[frame].Parent
		}
		if !r.isKind(frame, xf.KindFrame) {
			continue
		}
		if p := r.instructionOf(xf.Code(r.raw.Nodes[frame].Key)); len(p.loops) > 0 {
			if listed := r.listedAs(p); listed != nil {
				listed.Samples += n.Value(0)
			}
		}
	}
}

// listedAs returns an instruction's place among those of its loop, or nil.
func (b *batch) listedAs(p *instruction) *experiment.Instruction {
	if listed := b.listed[p]; listed != nil {
		return listed
	}
	loop := p.loops[len(p.loops)-1]
	index, isEntered := b.loops[loop]
	if !isEntered || b.Loops[index].Instructions > mostLoopInstructions {
		return nil
	}
	if b.Loops[index].Assembly == nil {
		b.Loops[index].Assembly = &experiment.Assembly{Instructions: slices.Clone(p.function.binary.disassemble(loop))}
	}
	code := b.Loops[index].Assembly.Instructions
	if after := sort.Search(len(code), func(k int) bool { return code[k].Address > uint64(p.address) }); len(code) > 0 {
		b.listed[p] = &code[max(after-1, 0)]
	}
	return b.listed[p]
}

func (b *binary) disassemble(loop *object.Loop) []experiment.Instruction {
	return once(&b.instructions, loop, func() (code []experiment.Instruction) {
		for _, inst := range b.file.Disassemble(loop) {
			code = append(code, experiment.Instruction{Address: uint64(inst.Address), Text: inst.Text, Place: b.placeOf(inst.Address)})
		}
		return code
	})
}

// placeOf names the innermost line that is not in a system header.
func (b *binary) placeOf(address object.Addr) string {
	if !b.module.DebugInfo {
		return ""
	}
	place, inlines := b.file.Source(address)
	for _, inline := range inlines {
		if inline.At.Line > 0 && !paths.IsSystemHeader(inline.At.File) {
			place = inline.At
		}
	}
	if place.Line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d", filepath.Base(place.File), place.Line)
}

// keepHotAssemblies drops the instructions of all but the hottest loops.
func keepHotAssemblies(loops []experiment.Loop, samples []int64) {
	var total int64
	for _, count := range samples {
		total += count
	}
	var listed []*experiment.Loop
	heat := map[*experiment.Loop]int64{}
	for i := range loops {
		if l := &loops[i]; l.Assembly != nil {
			listed, heat[l] = append(listed, l), l.Assembly.Samples()
		}
	}
	slices.SortStableFunc(listed, func(a, b *experiment.Loop) int { return cmp.Compare(heat[b], heat[a]) })
	room := mostInstructions
	for _, l := range listed {
		if size := len(l.Assembly.Instructions); size <= room && float64(heat[l]) > leastSourceShare*float64(total) {
			room -= size
		} else {
			l.Assembly = nil
		}
	}
}
