package source

import (
	"bytes"
	"encoding/binary"
	"errors"
)

var errLineHeader = errors.New("the header of a line table is damaged")

// The forms that DWARF 5 allows in the header of a line table.
const (
	formData2, formData4, formData8, formString, formBlock   = 0x05, 0x06, 0x07, 0x08, 0x09
	formData1, formStrp, formUdata, formData16, formLineStrp = 0x0b, 0x0e, 0x0f, 0x1e, 0x1f
)

// checkLineHeader makes sure that a DWARF 5 line table has room for as many directories and files as it claims.
// debug/dwarf allocates for them unseen, and running out of memory cannot be recovered from.
func checkLineHeader(section []byte, offset int64) error {
	const smallestHeader = 14
	if offset < 0 || offset > int64(len(section)-smallestHeader) {
		return errLineHeader
	}
	header, offsetSize := bytes.NewBuffer(section[offset:]), 4
	if binary.LittleEndian.Uint32(header.Next(4)) == 0xffffffff {
		header.Next(8)
		offsetSize = 8
	}
	if binary.LittleEndian.Uint16(header.Next(2)) < 5 {
		return nil
	}
	header.Next(2 + offsetSize + 5) // address sizes, the header's length, the parameters of the line program
	opcodes, _ := header.ReadByte()
	header.Next(max(0, int(opcodes)-1))
	number := func() uint64 {
		n, err := binary.ReadUvarint(header)
		if err != nil {
			header.Reset() // the next check of room fails
			return 1
		}
		return n
	}
	sizes := map[uint64]int{
		formData1: 1, formData2: 2, formData4: 4, formData8: 8, formData16: 16, formStrp: offsetSize, formLineStrp: offsetSize,
	}
	for range []string{"directories", "files"} {
		fields, _ := header.ReadByte()
		forms := make([]uint64, fields)
		for i := range forms {
			number() // what the field means
			forms[i] = number()
		}
		count := number()
		if count > uint64(header.Len()) {
			return errLineHeader
		}
		for i := range count * uint64(fields) {
			switch form := forms[i%uint64(fields)]; {
			case header.Len() == 0:
				return errLineHeader
			case form == formString:
				_, _ = header.ReadBytes(0) // a missing end empties the header
			case form == formUdata:
				number()
			case form == formBlock:
				header.Next(int(min(number(), uint64(len(section)))))
			case sizes[form] > 0:
				header.Next(sizes[form])
			default:
				return errLineHeader
			}
		}
	}
	return nil
}
