package x86

// The shapes of the vector instructions, by opcode map. What is not listed shuffles two whole vectors.

import "pat/internal/object/dataflow"

const (
	move, logic, shuffle = dataflow.Move, dataflow.Logic, dataflow.Shuffle
	integer, comparison  = dataflow.VectorInteger, dataflow.Compare
)

// whole works on vectors.
func (i *Inst) whole(unit dataflow.Unit, r roles, element uint8) shape {
	return shape{unit, r, i.Vector, element}
}

// one works on a value of so many bytes.
func one(unit dataflow.Unit, r roles, bytes uint8) shape {
	return shape{unit, r | single, bytes, min(bytes, 8)}
}

// floating works on a vector, or on one value. The rest of the result then comes from the first source.
func (i *Inst) floating(unit dataflow.Unit, r roles, element uint8, isScalar bool) shape {
	if isScalar {
		return one(unit, r&^unary, element)
	}
	return i.whole(unit, r, element)
}

// compares gives a vector, or under EVEX a mask.
func (i *Inst) compares() roles {
	if i.Encoding == EVEX {
		return regIsMask
	}
	return 0
}

var floatingUnits = map[uint8]dataflow.Unit{0x58: dataflow.Add, 0x59: dataflow.Multiply, 0x5c: dataflow.Add, 0x5d: dataflow.Add,
	0x5e: dataflow.Divide, 0x5f: dataflow.Add}

// basicShape is for the map after 0F, where the prefix mostly chooses among ps, pd, ss and sd.
func (i *Inst) basicShape() shape {
	isScalar, element := i.Prefix == 0xf2 || i.Prefix == 0xf3, uint8(4)
	if i.Prefix == 0x66 || i.Prefix == 0xf2 {
		element = 8
	}
	switch op := i.Opcode; op {
	case 0x10, 0x11, 0x28, 0x29, 0x2b:
		r := [...]roles{unary, store}[op&1]
		if op == 0x2b {
			r |= bypasses
		}
		if isScalar && i.HasMem {
			return one(move, r, element)
		} else if isScalar {
			return one(logic, r&^unary, element)
		}
		return i.whole(move, r, element)
	case 0x12, 0x16:
		if !isScalar {
			return one(shuffle, 0, 8)
		} else if i.Prefix == 0xf2 && i.Vector == 16 {
			return one(shuffle, unary, 8)
		}
		return i.whole(shuffle, unary, element)
	case 0x13, 0x17, 0xd6:
		return one(move, store, 8)
	case 0x2e, 0x2f:
		return one(comparison, toFlags, element)
	case 0x50, 0xd7:
		return i.whole(shuffle, unary|regIsGeneral, 0)
	case 0x51:
		return i.floating(dataflow.Root, unary, element, isScalar)
	case 0x52, 0x53: // rough reciprocals
		return i.floating(dataflow.Multiply, unary, element, isScalar)
	case 0x54, 0x56:
		return i.whole(logic, 0, 0)
	case 0x55, 0x57:
		return i.whole(logic, clears, 0)
	case 0x58, 0x59, 0x5c, 0x5d, 0x5e, 0x5f:
		return i.floating(floatingUnits[op], 0, element, isScalar)
	case 0x7c, 0x7d, 0xd0:
		if i.Prefix == 0xf2 {
			element = 4
		}
		return i.whole(dataflow.Add, 0, element)
	case 0xc2:
		return i.floating(comparison, i.compares(), element, isScalar)
	case 0x2a, 0x2c, 0x2d, 0x5a, 0x5b, 0x78, 0x79, 0x7a, 0x7b, 0xe6:
		return i.conversionShape(isScalar, element)
	case 0x14, 0x15, 0xc6:
		return i.whole(shuffle, 0, element)
	case 0x41, 0x42, 0x44, 0x45, 0x46, 0x47, 0x4a, 0x4b, 0x90, 0x91, 0x92, 0x93, 0x98, 0x99:
		return i.maskShape()
	}
	f := i.integerShape()
	if isMMX := i.Encoding == Legacy && i.Prefix == 0; isMMX && f.roles&single == 0 {
		f.roles, f.bytes = f.roles|single, 8
	}
	return f
}

func (i *Inst) conversionShape(isScalar bool, element uint8) shape {
	f := i.whole(shuffle, unary, 0)
	switch op := i.Opcode; {
	case isScalar && (op == 0x2a || op == 0x7b):
		return one(shuffle, rmIsGeneral, i.byW())
	case isScalar && op == 0x5a:
		return one(shuffle, 0, element)
	case isScalar && (op <= 0x2d || op&^1 == 0x78):
		return one(shuffle, unary|regIsGeneral, element)
	case op == 0x2a || op <= 0x2d && i.Prefix == 0: // from or to MMX
		f.bytes = 8
	case op == 0x5a && i.Prefix == 0:
		f.bytes /= 2
	case i.Encoding == EVEX && i.byW() == 8:
	case op == 0xe6 && i.Prefix == 0xf3, op == 0x7a && i.Prefix == 0xf3, op&^3 == 0x78 && i.Prefix == 0x66: // these widen
		f.bytes /= 2
	}
	return f
}

func (i *Inst) maskShape() shape {
	bytes := i.byW() / 4 * i.byW() / 2 // kmovw or kmovq
	if i.Prefix == 0x66 {
		bytes /= 2
	}
	r, isListed := map[uint8]roles{0x44: unary, 0x46: clears, 0x47: clears, 0x90: unary, 0x91: store, 0x92: unary | rmIsGeneral,
		0x93: unary | regIsGeneral}[i.Opcode]
	if !isListed && i.Opcode >= 0x98 {
		r = toFlags
	}
	return shape{logic, r | allMasks, bytes, 0}
}

// The sizes of the elements of the opcodes from 0F D0 on, where 0 is unknown or none.
const integerElements = "0248828011101110" + "1242222011222220" + "0248821012481240"

func (i *Inst) integerShape() shape {
	switch op := i.Opcode; {
	case op >= 0x64 && op <= 0x66, op >= 0x74 && op <= 0x76:
		return i.whole(integer, i.compares()|clears, 1<<(op&3))
	case op == 0x6e:
		return one(i.copying(), unary|rmIsGeneral, i.byW())
	case op == 0x7e && i.Prefix == 0xf3:
		return one(move, unary, 8)
	case op == 0x7e:
		return one(i.copying(), store|rmIsGeneral, i.byW())
	case op == 0x6f, op == 0xf0:
		return i.whole(move, unary, 0)
	case op == 0x7f:
		return i.whole(move, store, 0)
	case op == 0xe7:
		return i.whole(move, store|bypasses, 0)
	case op == 0x70:
		return i.whole(shuffle, unary, 0)
	case op == 0x73 && i.digit()&1 == 1: // of whole bytes
		return i.whole(shuffle, toFirst, 0)
	case op >= 0x71 && op <= 0x73:
		return i.whole(integer, toFirst, 1<<(op&3))
	case op == 0xc4:
		return one(shuffle, rmIsGeneral, 2)
	case op == 0xc5:
		return one(shuffle, unary|regIsGeneral, 2)
	case op == 0xdb, op == 0xeb:
		return i.whole(logic, 0, 0)
	case op == 0xdf, op == 0xef:
		return i.whole(logic, clears, 0)
	case op < 0xd0:
		return i.whole(shuffle, 0, 0)
	}
	f := i.whole(integer, 0, integerElements[i.Opcode-0xd0]-'0')
	if low := i.Opcode & 15; low >= 1 && low <= 3 && i.Opcode != 0xe3 { // a shift's count
		f.bytes = 16
	} else if i.Opcode >= 0xf8 && i.Opcode <= 0xfb {
		f.roles = clears
	}
	return f
}

// copying is the unit of a move that crosses between general and vector registers, unless it is from or to memory.
func (i *Inst) copying() dataflow.Unit {
	if i.HasMem {
		return move
	}
	return shuffle
}

// How many times narrower the one side is, of the extensions and truncations at 0F 38 10, 20 and 30.
var narrowing = [6]uint8{2, 4, 8, 2, 4, 2}

func (i *Inst) shapeAfter38() shape {
	op, element, isEVEX := i.Opcode, i.byW(), i.Encoding == EVEX
	switch isF3 := isEVEX && i.Prefix == 0xf3; {
	case op >= 0x96 && op <= 0xbf && op&15 >= 6:
		return i.floating(dataflow.FMA, accumulates, element, op&15 >= 9 && op&1 == 1)
	case op >= 0x10 && op <= 0x35 && op&15 < 6 && isF3:
		return shape{shuffle, store, i.Vector / narrowing[op&15], 0}
	case op >= 0x20 && op <= 0x35 && op&15 < 6:
		return shape{shuffle, unary, i.Vector / narrowing[op&15], 0}
	case isF3 && (op == 0x28 || op == 0x38 || op == 0x2a || op == 0x3a):
		return i.whole(shuffle, unary|rmIsMask, 0)
	case isF3 && (op == 0x29 || op == 0x39):
		return i.whole(shuffle, unary|regIsMask, 0)
	case i.Encoding == Legacy && (op == 0x10 || op == 0x14 || op == 0x15):
		return i.whole(logic, hasFourth, 0)
	case !isEVEX && (op == 0x2c || op == 0x2d || op == 0x8c):
		return i.whole(move, masks, 0)
	case i.Encoding == Legacy && i.Prefix == 0 && op < 0x20: // MMX
		return one(integer, 0, 8)
	}
	switch op {
	case 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0b, 0x38, 0x39, 0x3a, 0x3b, 0x3c, 0x3d, 0x3e, 0x3f:
		return i.whole(integer, 0, 0)
	case 0x28, 0x40, 0x45, 0x46, 0x47:
		return i.whole(integer, 0, element)
	case 0x0e, 0x0f, 0x17:
		return i.whole(logic, toFlags, 0)
	case 0x13:
		return shape{shuffle, unary, i.Vector / 2, 0}
	case 0x18, 0x19, 0x1a, 0x1b, 0x58, 0x59, 0x5a, 0x5b: // broadcasts
		return shape{i.copying(), unary, 4 << (op & 3), 0}
	case 0x78, 0x79:
		return shape{shuffle, unary, 1 << (op & 1), 0}
	case 0x7a, 0x7b, 0x7c:
		return i.whole(shuffle, unary|rmIsGeneral, 0)
	case 0x1c, 0x1d, 0x1e, 0x1f, 0x41, 0x44, 0x54, 0x55, 0xc4, 0xdb:
		return i.whole(integer, unary, 0)
	case 0x26, 0x27, 0x29, 0x37, 0x8f:
		return i.whole(integer, i.compares(), 0)
	case 0x2a:
		return i.whole(move, unary, 0)
	case 0x2e, 0x2f, 0x8e:
		return i.whole(move, toRM|masks, 0)
	case 0x2c, 0x2d:
		return i.floating(shuffle, 0, element, op&1 == 1)
	case 0x42, 0x43:
		return i.floating(shuffle, unary, element, op&1 == 1)
	case 0x4c, 0x4d, 0x4e, 0x4f, 0xca, 0xcb, 0xcc, 0xcd: // rough reciprocals
		if isEVEX {
			return i.floating(dataflow.Multiply, unary, element, op&1 == 1)
		}
	case 0x50, 0x51, 0x52, 0x53, 0xb4, 0xb5:
		return i.whole(integer, accumulates, 4)
	case 0x64, 0x65, 0x66:
		return i.whole(logic, 0, 0)
	case 0x70, 0x71, 0x73, 0x75, 0x76, 0x77, 0x7d, 0x7e, 0x7f:
		return i.whole(shuffle, accumulates, 0)
	case 0x62, 0x63: // expansions and compressions
		return i.whole(shuffle, [...]roles{unary, store}[op&1]|byElement, element/4)
	case 0x88, 0x89, 0x8a, 0x8b:
		return i.whole(shuffle, [...]roles{unary, store}[op>>1&1]|byElement, element)
	case 0x90, 0x91, 0x92, 0x93:
		return shape{move, unary | gathers | byElement, element, element}
	case 0xa0, 0xa1, 0xa2, 0xa3:
		return shape{move, store | gathers | byElement, element, element}
	}
	return i.whole(shuffle, 0, 0)
}

func (i *Inst) shapeAfter3A() shape {
	switch op, element := i.Opcode, i.byW(); op {
	case 0x00, 0x01, 0x04, 0x05, 0xdf:
		return i.whole(shuffle, unary, 0)
	case 0x02, 0x0c, 0x0d, 0x0e:
		return i.whole(logic, 0, 0)
	case 0x08, 0x09, 0x0a, 0x0b: // rounding
		return i.floating(shuffle, unary, 4<<(op&1), op >= 0x0a)
	case 0x14, 0x15, 0x16, 0x17:
		return one(shuffle, store|rmIsGeneral, [...]uint8{1, 2, element, 4}[op&3])
	case 0x18, 0x1a, 0x38, 0x3a:
		return shape{shuffle, 0, 16 << (op >> 1 & 1), 0}
	case 0x19, 0x1b, 0x39, 0x3b:
		return shape{shuffle, store, 16 << (op >> 1 & 1), 0}
	case 0x1d:
		return shape{shuffle, store, i.Vector / 2, 0}
	case 0x1e, 0x1f, 0x3e, 0x3f:
		return i.whole(integer, regIsMask, 0)
	case 0x20:
		return one(shuffle, rmIsGeneral, 1)
	case 0x21:
		return one(shuffle, 0, 4)
	case 0x22:
		return one(shuffle, rmIsGeneral, element)
	case 0x25: // with all ones for a table, it is the way to set every bit
		if i.Imm == -1 {
			return i.whole(logic, clears, 0)
		}
		return i.whole(logic, accumulates, 0)
	case 0x26, 0x27, 0x56, 0x57:
		return i.floating(shuffle, unary, element, op&1 == 1)
	case 0x50, 0x51:
		return i.floating(comparison, 0, element, op&1 == 1)
	case 0x54, 0x55:
		return i.floating(shuffle, accumulates, element, op&1 == 1)
	case 0x66, 0x67:
		f := i.floating(comparison, regIsMask, element, op&1 == 1)
		f.roles |= unary
		return f
	case 0x30, 0x31, 0x32, 0x33:
		return shape{unit: logic, roles: unary | allMasks}
	case 0x40, 0x41: // dot products
		return i.whole(dataflow.FMA, 0, 4<<(op&1))
	case 0x4a, 0x4b, 0x4c:
		return i.whole(logic, hasFourth, 0)
	case 0x60, 0x61, 0x62, 0x63:
		return i.whole(integer, toFlags, 1)
	case 0x5c, 0x5d, 0x5e, 0x5f:
		return i.whole(dataflow.FMA, hasFourth, 4<<(op&1))
	default:
		if op&^0x17 == 0x68 { // AMD's FMA of four operands
			return i.floating(dataflow.FMA, hasFourth, 4<<(op&1), op&2 != 0)
		}
	}
	return i.whole(shuffle, 0, 0)
}
