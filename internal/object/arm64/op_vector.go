package arm64

// Floating point and NEON leave the general registers and the flags alone, but for conversions, copies and comparisons.

import "pat/internal/object/dataflow"

func vector(number int) dataflow.Regs { return 1 << (firstVector + number) }

func (s *shape) v(field int) dataflow.Regs { return vector(s.i.field(field, 5)) }

// compute sets the unit, and counts the operations of so many lanes.
func (s *shape) compute(unit dataflow.Unit, lanes int) {
	if s.Unit = unit; unit == dataflow.FMA {
		s.Flops = uint16(2 * lanes)
	} else if unit >= dataflow.Add {
		s.Flops = uint16(lanes)
	}
}

// on is compute for all the lanes, which have so many bits.
func (s *shape) on(unit dataflow.Unit, elementBits int) {
	s.ElementBits = uint8(elementBits)
	s.compute(unit, max(int(s.VectorBits)/elementBits, 1))
}

// accumulate adds the target to the sources.
func (s *shape) accumulate() {
	if s.Reads |= s.v(rd); s.Unit == dataflow.FMA {
		s.Key = s.v(rd)
	}
}

func (s *shape) vector() (known bool) {
	i := s.i
	s.isVector, s.Reads, s.Writes = true, s.v(rn), s.v(rd)
	switch {
	case i.bit(28) && !i.bit(30):
		s.floatingPoint()
		return true
	case i.bit(31): // cryptography
		s.Unit, s.Reads = dataflow.Logic, s.Reads|s.v(rm)|s.v(ra)
		return true
	case !i.bit(28):
		s.VectorBits = 64 << i.field(30, 1)
	}
	switch s.on(dataflow.VectorInteger, 8<<i.field(22, 2)); {
	case i.bit(24) && i.bit(10):
		s.withShift()
	case i.bit(24):
		s.byElement()
	case i.bit(21) && i.bit(10):
		s.threeSame()
	case i.bit(21) && i.bit(11):
		s.twoRegisters()
	case i.bit(21): // those that widen or narrow
		opcode := i.field(12, 4)
		if s.Reads, s.Combines = s.Reads|s.v(rm), opcode < 4 || opcode == 8; opcode >= 4 && opcode < 12 {
			s.accumulate()
		}
	case !i.bit(10): // tbl, zip, ext and the like
		s.Unit, s.Reads = dataflow.Shuffle, s.Reads|s.v(rm)
	case i.bit(15):
		s.extension()
	case i.bit(22):
		s.threeFloats(16)
	default:
		s.copyLane()
	}
	return true
}

var (
	floatBits      = [4]int{32, 64, 64, 16}
	twoSourceUnits = [16]dataflow.Unit{dataflow.Multiply, dataflow.Divide, dataflow.Add, dataflow.Add,
		dataflow.Add, dataflow.Add, dataflow.Add, dataflow.Add, dataflow.Multiply}
	oneSourceUnits  = [...]dataflow.Unit{dataflow.Move, dataflow.Logic, dataflow.Logic, dataflow.Root, dataflow.Shuffle}
	threeFloatUnits = [8]dataflow.Unit{dataflow.Add, dataflow.FMA, dataflow.Add, dataflow.Multiply,
		dataflow.Compare, dataflow.Compare, dataflow.Add, dataflow.Divide}
)

func (s *shape) floatingPoint() {
	i, unit := s.i, dataflow.Compare
	switch opcode := i.field(10, 6); {
	case i.bit(24):
		unit, s.Reads, s.Key = dataflow.FMA, s.Reads|s.v(rm)|s.v(ra), s.v(ra)
	case !i.bit(21) || opcode == 0:
		unit = s.convert()
	case opcode&3 == 1: // fccmp
		s.Reads, s.Writes = s.Reads|s.v(rm), 0
		s.readFlags()
		s.setFlags()
	case opcode&3 == 2:
		if unit, s.Reads = twoSourceUnits[opcode>>2], s.Reads|s.v(rm); unit == dataflow.Divide {
			s.Key = s.v(rm)
		}
	case opcode&3 == 3: // fcsel
		unit, s.Reads = dataflow.Logic, s.Reads|s.v(rm)
		s.readFlags()
	case i.bit(12): // a constant
		unit, s.Reads = dataflow.Move, 0
	case i.bit(13): // fcmp
		if s.Writes = 0; !i.bit(3) {
			s.Reads |= s.v(rm)
		}
		s.setFlags()
	default:
		unit = oneSourceUnits[min(i.field(15, 6), len(oneSourceUnits)-1)]
	}
	s.on(unit, floatBits[i.field(22, 2)])
}

// convert is for conversions and copies to and from general registers.
func (s *shape) convert() dataflow.Unit {
	const fjcvtzs = 0x1e7e0000
	if opcode := s.i.field(16, 3); opcode>>1 == 1 || opcode == 7 {
		s.Reads = 0
		s.read(s.i.register(rn))
	} else {
		s.Writes = 0
		s.write(s.i.register(rd))
	}
	if s.i&^0x3ff == fjcvtzs {
		s.setFlags()
	}
	return dataflow.Shuffle
}

func (s *shape) copyLane() {
	const dup, ins, smov, umov = 1, 3, 5, 7
	i := s.i
	s.Unit, s.ElementBits = dataflow.Shuffle, 8<<min(log2(i.field(16, 5)), 3)
	switch opcode := i.field(11, 4); {
	case i.bit(29):
		s.accumulate()
	case opcode == dup, opcode == ins:
		s.Reads = 0
		if s.read(i.register(rn)); opcode == ins {
			s.accumulate()
		}
	case opcode == smov, opcode == umov:
		s.Writes = 0
		s.write(i.register(rd))
	}
}

func (s *shape) threeSame() {
	const logic, maximum, minimum, difference, sum, product = 3, 12, 13, 15, 16, 18
	i := s.i
	s.Reads |= s.v(rm)
	switch opcode := i.field(11, 5); {
	case opcode >= 24:
		s.threeFloats(32 << i.field(22, 1))
	case opcode == logic:
		if s.Unit, s.ElementBits = dataflow.Logic, 0; i.bit(29) && i.field(22, 2) != 0 { // bsl, bit, bif
			s.accumulate()
		} else if i.field(22, 2) == 2 && s.v(rn) == s.v(rm) {
			s.Unit = dataflow.Move
		}
	case opcode == difference, opcode == product:
		s.accumulate()
		fallthrough
	case opcode == maximum, opcode == minimum, opcode == sum:
		s.Combines = true
	}
}

func (s *shape) threeFloats(elementBits int) {
	unit := threeFloatUnits[s.i.field(11, 3)]
	s.Reads |= s.v(rm)
	switch s.on(unit, elementBits); {
	case unit == dataflow.FMA:
		s.accumulate()
	case unit == dataflow.Divide && s.i.bit(29):
		s.Key = s.v(rm)
	case unit == dataflow.Divide: // a step of Newton's method
		s.on(dataflow.FMA, elementBits)
	}
}

// extension is for dot products and complex arithmetic.
func (s *shape) extension() {
	s.Reads |= s.v(rm)
	switch opcode := s.i.field(11, 4); {
	case s.i.bit(29) && opcode>>2 == 2: // fcmla
		s.on(dataflow.FMA, int(s.ElementBits))
	case s.i.bit(29) && opcode&^2 == 12: // fcadd
		s.on(dataflow.Add, int(s.ElementBits))
		return
	default:
		s.Combines = true
	}
	s.accumulate()
}

func (s *shape) twoRegisters() {
	const across, halves = 8, 12
	i, elementBits := s.i, 32<<s.i.field(22, 1)
	group, opcode := i.field(17, 4), i.field(12, 5)
	if group == halves || group == across && !i.bit(29) {
		elementBits = 16
	}
	switch {
	case group == across && opcode >= 12 && opcode <= 15:
		s.ElementBits = uint8(elementBits)
		s.compute(dataflow.Add, max(int(s.VectorBits)/elementBits-1, 1))
	case group == across:
		s.Combines = true
	case opcode == 31 && i.bit(29) && i.bit(23):
		s.on(dataflow.Root, elementBits)
	case opcode == 15, opcode == 5 && i.bit(29): // fabs, fneg, not
		s.on(dataflow.Logic, elementBits)
	case opcode >= 12 && opcode < 15:
		s.on(dataflow.Compare, elementBits)
	case opcode < 2, opcode >= 18:
		if s.Unit = dataflow.Shuffle; opcode <= 22 && opcode >= 18 && i.bit(30) { // it fills the upper half
			s.accumulate()
		}
	case opcode == 6: // sadalp
		s.Combines = true
		s.accumulate()
	}
}

func (s *shape) withShift() {
	const widen = 20
	i := s.i
	switch opcode, size := i.field(11, 5), i.field(19, 4); {
	case size == 0: // a constant
		if s.Unit, s.Reads, s.ElementBits = dataflow.Move, 0, 0; i.bit(12) && i.field(12, 4) < 12 { // orr, bic
			s.Unit = dataflow.Logic
			s.accumulate()
		}
		return
	case opcode >= widen:
		s.Unit = dataflow.Shuffle
	case opcode == 2, opcode == 6, opcode&^2 == 8 && i.bit(29), opcode >= 16 && i.bit(30):
		s.accumulate()
	}
	s.ElementBits = 8 << highestBit(i.field(19, 4))
}

func (s *shape) byElement() {
	i, elementBits := s.i, int(s.ElementBits)
	opcode, isUnsigned := i.field(12, 4), i.bit(29)
	if elementBits <= 16 {
		s.Reads, elementBits = s.Reads|vector(i.field(rm, 4)), 16
	} else {
		s.Reads |= s.v(rm)
	}
	switch {
	case opcode == 9:
		s.on(dataflow.Multiply, elementBits)
	case opcode&^4 == 1, opcode&9 == 1 && isUnsigned:
		s.on(dataflow.FMA, elementBits)
		s.accumulate()
	case opcode < 8, opcode >= 14:
		s.Combines = true
		s.accumulate()
	}
}
