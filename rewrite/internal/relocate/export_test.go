package relocate

import (
	"debug/elf"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
)

// Where ImageOf puts each thing. Each has room up to the next.
const CodeAddress, TableAddress, lsdaAddress, framesAddress = 0x1000, 0x2000, 0x3000, 0x4000

// ImageOf makes a program of some code, cut into two parts. The rules and the exception table are the first part's.
func ImageOf(m *Machine, code []byte, cut int, table, rules, lsda []byte) *flow.Image {
	cie := m.SharedCIE
	cie.LSDAEncoding = pointerEncoding
	frames := frameSection{cies: map[*unwind.CIE]int32{}}
	frames.addFDE(&cie, OldAddress(CodeAddress), int32(cut), OldAddress(flow.Addr(min(len(lsda), 1)*lsdaAddress)), rules)
	frames.addFDE(&cie, OldAddress(flow.Addr(CodeAddress+cut)), int32(len(code)-cut), OldAddress(0), nil)
	data := make([]byte, framesAddress+len(frames.Bytes))
	copy(data[CodeAddress:], code)
	copy(data[TableAddress:lsdaAddress], table)
	copy(data[lsdaAddress:framesAddress], lsda)
	(&placement{Plan: &Plan{}}).write(data[framesAddress:], framesAddress, &frames.Buffer, nil)
	image, _ := flow.NewImage(&elf.File{
		FileHeader: elf.FileHeader{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64, Type: elf.ET_EXEC},
		Progs:      []*elf.Prog{{ProgHeader: elf.ProgHeader{Type: elf.PT_LOAD, Flags: elf.PF_X, Filesz: uint64(len(data))}}},
		Sections: []*elf.Section{{SectionHeader: elf.SectionHeader{
			Name: ".eh_frame", Addr: framesAddress, Size: uint64(len(frames.Bytes))}}},
	}, data)
	return image
}
