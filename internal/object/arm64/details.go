package arm64

import (
	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
)

var conditions = [16]cpu.Condition{2: cpu.AboveOrEqual, 3: cpu.Below, 8: cpu.Above, 9: cpu.BelowOrEqual}

func (i Inst) details() cpu.Details {
	const dsb, isb, sb = 0xd5033f9f, 0xd5033fdf, 0xd50330ff
	s := i.shape(granule)
	d := cpu.Details{
		Vector: uint8(s.VectorBits / 8), IsScalable: s.isScalable, MovesVector: s.isVector && s.Unit == dataflow.Move,
		Divides: s.Unit == dataflow.Divide || s.Unit == dataflow.IntegerDivide, ReleasesStack: i == AUTIASP || i == AUTIBSP,
		IsBarrier: i == dsb || i == isb || i == sb,
	}
	switch isPacked := s.VectorBits > 0; {
	case isPacked && s.Unit >= dataflow.VectorInteger:
		d.Work = cpu.Packed
	case s.Unit >= dataflow.Compare:
		d.Work = cpu.Scalar
	case isPacked && s.Loaded+s.Stored > 0:
		d.Work = cpu.PackedMove
	}
	if i.Form() == BCond {
		d.Condition = conditions[i.field(0, 4)]
	}
	if s.effects.Writes.Has(SP) {
		o := i.operation().On(SP)
		d.ReleasesStack = o.Op == cpu.Add && o.From.Value > 0 || o.Op == cpu.Move || o.Op == cpu.LoadAddress && o.From.Mem.Base == SP
	}
	if m, isAccess := i.access(); isAccess && !m.prefetches {
		d.Touches, d.Mem, d.Stores, d.Gathers = true, m.mem(), s.Stored > 0, s.Elements > 0
		d.Bytes, d.Repeats = uint8(m.bytes), uint8(m.count-1)
		d.DispScales = m.scales()
		d.Opcode = uint32(m.bytes)<<2 | uint32(min(s.Stored, 1))<<1 | uint32(i.field(26, 1))
	}
	return d
}
