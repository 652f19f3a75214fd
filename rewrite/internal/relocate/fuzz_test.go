package relocate

import (
	"debug/elf"
	"testing"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/object/x86"
	"pat/internal/testkit"
)

// Where imageOf puts each thing. Each has room up to the next.
const codeAddress, tableAddress, lsdaAddress, framesAddress = 0x1000, 0x2000, 0x3000, 0x4000

// imageOf makes a program of some code, cut into two parts. The rules and the exception table are the first part's.
func imageOf(code []byte, cut int, table, rules, lsda []byte) *flow.Image {
	cie := sharedCIE
	cie.LSDAEncoding = pointerEncoding
	frames := frameSection{cies: map[*unwind.CIE]int32{}}
	frames.addFDE(&cie, oldAddress(codeAddress), int32(cut), oldAddress(flow.Addr(min(len(lsda), 1)*lsdaAddress)), rules)
	frames.addFDE(&cie, oldAddress(flow.Addr(codeAddress+cut)), int32(len(code)-cut), oldAddress(0), nil)
	data := make([]byte, framesAddress+len(frames.bytes))
	copy(data[codeAddress:], code)
	copy(data[tableAddress:lsdaAddress], table)
	copy(data[lsdaAddress:framesAddress], lsda)
	(&placement{Plan: &Plan{}}).write(data[framesAddress:], framesAddress, &frames.buffer, nil)
	image, _ := flow.NewImage(&elf.File{
		FileHeader: elf.FileHeader{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64, Type: elf.ET_EXEC},
		Progs:      []*elf.Prog{{ProgHeader: elf.ProgHeader{Type: elf.PT_LOAD, Flags: elf.PF_X, Filesz: uint64(len(data))}}},
		Sections: []*elf.Section{{SectionHeader: elf.SectionHeader{
			Name: ".eh_frame", Addr: framesAddress, Size: uint64(len(frames.bytes))}}},
	}, data)
	return image
}

// checkCopy traces all that flow recovery finds. The result must decode, jump only to instructions, and unwind everywhere.
func checkCopy(t *testing.T, code []byte, cut uint16, table, rules, lsda []byte) {
	code = code[:min(len(code), tableAddress-codeAddress)]
	image := imageOf(code, min(int(cut), len(code)), table, rules, lsda)
	var request Request
	for _, fde := range testkit.Must(image.FDEs()) {
		request.Functions = append(request.Functions, Function{Entry: fde.Start})
		if g, err := image.Function(fde.Start); err == nil {
			g.Shape()
			for i, loop := range g.Loops {
				request.Loops = append(request.Loops, Loop{Header: loop.Address, Named: i%2 == 0})
			}
		}
	}
	plan, err := Prepare(t.Context(), image, request, nil)
	if err != nil || len(plan.Sites) == 0 || plan.Highest >= int64(somewhere.Data) { // a wild jump would land in the copy
		return
	}
	out, err := plan.Place(somewhere, 1)
	if err != nil {
		return
	}
	frames := testkit.Must(unwind.Parse(out.ReadOnly[out.Frames.Address-somewhere.ReadOnly:][:out.Frames.Size], out.Frames.Address))
	starts, targets := map[flow.Addr]bool{}, map[flow.Addr]bool{}
	spans := testkit.Must(out.Map.Unpack())
	for _, c := range out.Copies[1:] {
		fde := &frames[frames.Find(c.Address)]
		testkit.Must(fde.Rows())
		if fde.LSDA != 0 {
			for _, site := range testkit.Must(fde.ParseLSDA(out.ReadOnly[fde.LSDA-somewhere.ReadOnly:])).CallSites {
				targets[site.LandingPad] = true
			}
		}
		for _, i := range testkit.Must(x86.CPU.DecodeAll(nil, out.Code[c.Address-somewhere.Code:][:c.Size], c.Address)) {
			if starts[i.Address] = true; i.IsDirect() {
				targets[i.Target()] = true
			}
		}
	}
	for target := range targets {
		if _, inProbe := spans.Original(uint64(target)); target >= out.Copies[1].Address && inProbe && !starts[target] {
			t.Errorf("something leads to %v, where no instruction starts", target)
		}
	}
}

func FuzzCode(f *testing.F) {
	// A loop around a switch of three cases, of which one calls the second part and lands in the loop if that throws.
	interpreter := "\x53" + "\x31\xdb" + "\x48\xff\xc3" + "\x83\xff\x02" + "\x77\x11" + "\xff\x24\xfd\x00\x20\x00\x00" +
		"\xe8\x07\x00\x00\x00" + "\xff\xcf" + "\xeb\xe8" + "\x90" + "\x5b\xc3" + "\x31\xc0\x48\x8d\x04\x37\xc3"
	cases := "\x12\x10\x00\x00\x00\x00\x00\x00" + "\x17\x10\x00\x00\x00\x00\x00\x00" + "\x1c\x10\x00\x00\x00\x00\x00\x00"
	rules := []byte{unwind.OpAdvanceLoc | 1, unwind.OpDefCFAOffset, 16, unwind.OpAdvanceLoc | 28, unwind.OpDefCFAOffset, 8}
	lsda := []byte{byte(unwind.Omit), byte(unwind.Omit), byte(unwind.ULEB128), 4, 0x12, 5, 0x17, 0}
	f.Add([]byte(interpreter), uint16(0x1e), []byte(cases), rules, lsda)

	image, request := wholeLibrary(f)
	for i := 0; i < len(request.Functions); i += 20 {
		if g, err := image.Function(request.Functions[i].Entry); err == nil && len(g.Loops) > 0 && len(g.Insts) < 150 {
			p := g.PartAt(g.Entry)
			f.Add(image.Bytes(p.Start, p.End), uint16(p.End-p.Start), []byte{}, p.FDE.Instructions, []byte{})
		}
	}
	f.Fuzz(checkCopy)
}
