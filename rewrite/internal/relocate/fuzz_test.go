package relocate_test

import (
	"testing"

	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/object/x86"
	"pat/internal/testkit"
	"pat/rewrite/internal/relocate"
	onX86 "pat/rewrite/internal/relocate/x86"
)

// checkCopy traces all that flow recovery finds. The result must decode, jump only to instructions, and unwind everywhere.
func checkCopy(t *testing.T, code []byte, cut uint16, table, rules, lsda []byte) {
	code = code[:min(len(code), relocate.TableAddress-relocate.CodeAddress)]
	image := relocate.ImageOf(onX86.Machine, code, min(int(cut), len(code)), table, rules, lsda)
	request := relocate.Request{Machine: onX86.Machine}
	for _, fde := range testkit.Must(image.FDEs()) {
		request.Functions = append(request.Functions, relocate.Function{Entry: fde.Start})
		if g, err := image.Function(fde.Start); err == nil {
			g.Shape()
			for i, loop := range g.Loops {
				request.Loops = append(request.Loops, relocate.Loop{Header: loop.Address, Named: i%2 == 0})
			}
		}
	}
	plan, err := relocate.Prepare(t.Context(), image, request, nil)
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
