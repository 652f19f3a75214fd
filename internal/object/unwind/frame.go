package unwind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// CIE is a common information entry: what several FDEs share.
type CIE struct {
	Address      Addr // of the record itself
	Version      uint8
	Augmentation string
	CodeAlign    uint64
	DataAlign    int64
	ReturnColumn uint64

	PointerEncoding     Encoding // of an FDE's Start
	LSDAEncoding        Encoding // Omit when its FDEs have no LSDA field
	PersonalityEncoding Encoding // Omit when there is no personality routine
	Personality         Addr     // the routine or, under an Indirect encoding, the slot that holds it
	SignalFrame         bool

	Instructions []byte
}

// FDE is a frame description entry: how to unwind from one range of code.
type FDE struct {
	CIE          *CIE
	Address      Addr // of the record itself
	Start, End   Addr
	LSDA         Addr // 0 when it has none
	Instructions []byte
}

// Table holds FDEs in the order of their code.
type Table []FDE

// Find returns the index of the FDE that covers an address, or -1.
func (t Table) Find(address Addr) int {
	i := sort.Search(len(t), func(i int) bool { return t[i].Start > address }) - 1
	if i < 0 || address >= t[i].End {
		return -1
	}
	return i
}

// Parse reads an .eh_frame section that lies at the given address. It leaves out FDEs that cover
// no code. Along with an error, it returns the FDEs that it could read.
func Parse(section []byte, address Addr) (Table, error) {
	var table Table
	var damage error
	cies := map[Addr]*CIE{}
	for r := (reader{data: section, base: address}); r.more(); {
		start := r.address()
		length := r.fixed(4)
		if length == 0xffffffff {
			length = r.fixed(8)
		}
		if length == 0 && r.err == nil {
			continue // a terminator, though records may follow it
		}
		record := r.part(length)
		idAddress := record.address()
		if id := record.fixed(4); id == 0 {
			if cie := readCIE(&record, start); record.err == nil {
				cies[start] = cie
			}
		} else if cie := cies[idAddress-Addr(id)]; cie == nil {
			record.fail(errors.New("its CIE is missing"))
		} else if fde := readFDE(&record, start, cie); record.err == nil && fde.Start != 0 && fde.End > fde.Start {
			table = append(table, fde)
		}
		if record.err != nil && damage == nil {
			damage = fmt.Errorf("the .eh_frame record at %v is damaged: %w", start, record.err)
		}
	}
	slices.SortFunc(table, func(a, b FDE) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Address, b.Address))
	})
	return table, damage
}

// FrameAddress returns where the .eh_frame is that an .eh_frame_hdr points to.
func FrameAddress(header []byte, address Addr) (Addr, error) {
	r := reader{data: header, base: address}
	r.byte() // the version
	encoding := Encoding(r.byte())
	r.bytes(2) // the encodings of the search table
	frame := r.pointer(encoding)
	if r.err != nil {
		return 0, fmt.Errorf("the .eh_frame_hdr at %v is damaged: %w", address, r.err)
	}
	return frame, nil
}

func readCIE(r *reader, address Addr) *CIE {
	cie := &CIE{Address: address, Version: r.byte(), LSDAEncoding: Omit, PersonalityEncoding: Omit}
	if cie.Version != 1 && cie.Version != 3 && cie.Version != 4 {
		r.fail(fmt.Errorf("version %d is unknown", cie.Version))
	}
	var letters []byte
	for letter := r.byte(); letter != 0; letter = r.byte() {
		letters = append(letters, letter)
	}
	cie.Augmentation = string(letters)
	if cie.Version == 4 {
		if address, segment := r.byte(), r.byte(); int(address) != Absolute.Size() || segment != 0 {
			r.fail(fmt.Errorf("its addresses take %d bytes and its segments %d", address, segment))
		}
	}
	cie.CodeAlign = r.uleb()
	cie.DataAlign = r.sleb()
	if cie.Version == 1 {
		cie.ReturnColumn = uint64(r.byte())
	} else {
		cie.ReturnColumn = r.uleb()
	}
	if cie.Augmentation != "" {
		data := r.part(r.uleb())
		cie.readAugmentation(&data)
		r.fail(data.err)
	}
	cie.Instructions = r.rest()
	return cie
}

func (cie *CIE) readAugmentation(r *reader) {
	for i, letter := range []byte(cie.Augmentation) {
		switch {
		case (i == 0) != (letter == 'z'):
			r.fail(fmt.Errorf("the augmentation %.20q is unknown", cie.Augmentation))
			return
		case letter == 'R':
			cie.PointerEncoding = Encoding(r.byte())
		case letter == 'L':
			cie.LSDAEncoding = Encoding(r.byte())
		case letter == 'P':
			cie.PersonalityEncoding = Encoding(r.byte())
			cie.Personality = r.pointer(cie.PersonalityEncoding)
		case letter == 'S':
			cie.SignalFrame = true
		case letter == 'B', letter == 'G': // AArch64's second key, and its tagged stack, have no data
		case letter != 'z':
			return // as unwinders do, skip the data from an unknown letter on
		}
	}
}

func readFDE(r *reader, address Addr, cie *CIE) FDE {
	fde := FDE{CIE: cie, Address: address, Start: r.pointer(cie.PointerEncoding)}
	fde.End = fde.Start + Addr(r.number(cie.PointerEncoding))
	if cie.Augmentation != "" {
		data := r.part(r.uleb())
		if data.more() {
			fde.LSDA = data.pointer(cie.LSDAEncoding)
		}
		r.fail(data.err)
	}
	fde.Instructions = r.rest()
	return fde
}
