package burst

import "pat/internal/object/cpu"

// IsLogged reports whether a twin logs an instruction's operand. Other addresses follow from the code.
// Raw files depend on this, so it never changes.
func IsLogged(i *cpu.Inst) bool {
	d := i.Details()
	return d.Touches && (d.Mem.Base < cpu.PC || d.Mem.Index != cpu.NoReg || d.Gathers)
}

// operand is the part of an instruction's address that is not logged.
type operand struct {
	offset   uint64
	isInFile bool
}

func operandOf(i *cpu.Inst, vectorBits int) operand {
	d := i.Details()
	if d.DispScales {
		d.Mem.Disp *= int32(cpu.Granules(vectorBits))
	}
	if address, isRelative := i.Relative(); isRelative && d.Touches {
		return operand{uint64(address), true}
	}
	return operand{offset: uint64(d.Mem.Disp)}
}

// complete gives the address, in a file that was loaded at a bias.
func (o operand) complete(logged, bias uint64) uint64 {
	if o.isInFile {
		return o.offset + bias
	}
	return o.offset + logged
}
