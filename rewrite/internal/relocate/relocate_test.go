package relocate_test

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/internal/probe"
	"pat/internal/testkit"
	"pat/rewrite/internal/relocate"
	onArm "pat/rewrite/internal/relocate/arm64"
	onX86 "pat/rewrite/internal/relocate/x86"
)

var somewhere = relocate.Addresses{Data: 0x1000000, Code: 0x2000000, ReadOnly: 0x20000000}

// wholeLibrary asks for every function of libstdc++, which has loops, switches, cold parts and exceptions.
func wholeLibrary(t testing.TB) (*flow.Image, relocate.Request) {
	return libraryOf(t, "g++", onX86.Machine)
}

func libraryOf(t testing.TB, compiler string, machine *relocate.Machine) (*flow.Image, relocate.Request) {
	data, err := os.ReadFile(strings.TrimSpace(testkit.Run(t, ".", compiler, "-print-file-name=libstdc++.so.6")))
	file, err2 := elf.NewFile(bytes.NewReader(data))
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	image, err := flow.NewImage(file, data)
	if err != nil {
		t.Fatal(err)
	}
	request := relocate.Request{Machine: machine}
	fdes, _ := image.FDEs()
	for _, fde := range fdes {
		request.Functions = append(request.Functions, relocate.Function{Entry: fde.Start})
	}
	return image, request
}

// Each copied instruction must name what its original named, unwind as it did, and land where it landed.
func TestCopiesMatchTheirOriginals(t *testing.T) {
	for compiler, machine := range map[string]*relocate.Machine{"g++": onX86.Machine, "aarch64-linux-gnu-g++": onArm.Machine} {
		t.Run(compiler, func(t *testing.T) {
			testkit.Need(t, compiler)
			image, request := libraryOf(t, compiler, machine)
			checkCopies(t, image, request)
		})
	}
}

func checkCopies(t *testing.T, image *flow.Image, request relocate.Request) {
	plan := testkit.Must(relocate.Prepare(t.Context(), image, request, nil))
	out := testkit.Must(plan.Place(somewhere, 1))
	spans, oldFrames := testkit.Must(out.Map.Unpack()), testkit.Must(image.FDEs())
	frames := testkit.Must(unwind.Parse(out.ReadOnly[out.Frames.Address-somewhere.ReadOnly:][:out.Frames.Size], out.Frames.Address))
	if len(frames) != len(oldFrames)+len(out.Copies) {
		t.Fatalf("%d FDEs, for %d old ones and %d copies", len(frames), len(oldFrames), len(out.Copies))
	}
	original := func(address flow.Addr) flow.Addr {
		old, _ := spans.Original(uint64(address))
		return flow.Addr(old)
	}
	copyOf, pads := map[flow.Addr]flow.Addr{}, 0
	for _, c := range out.Copies[1:] {
		if oldFrames.Find(c.Original.Address) < 0 { // a linker's detour
			continue
		}
		fde, oldFDE := &frames[frames.Find(c.Address)], &oldFrames[oldFrames.Find(c.Original.Address)]
		var lsda *unwind.LSDA
		if fde.LSDA != 0 {
			lsda = testkit.Must(fde.ParseLSDA(out.ReadOnly[fde.LSDA-somewhere.ReadOnly:]))
		}
		oldLSDA := testkit.Must(image.LSDA(oldFDE))
		if lsda != nil && fmt.Sprint(lsda.Types, lsda.Actions) != fmt.Sprint(oldLSDA.Types, oldLSDA.Actions) {
			t.Fatalf("the copy of %v catches other types", c.Original.Address)
		}
		for _, i := range testkit.Must(image.CPU.DecodeAll(nil, out.Code[c.Address-somewhere.Code:][:c.Size], c.Address)) {
			if _, inProbe := spans.Original(uint64(i.Address)); inProbe || i.IsPadding() || i.Flow == cpu.Jump || i.Flow == cpu.Trap {
				continue
			}
			old := testkit.Must(image.CPU.Decode(image.From(original(i.Address)), original(i.Address)))
			copyOf[old.Address] = cmp.Or(copyOf[old.Address], i.Address) // the twins come last
			if i.Flow != old.Flow || i.Traits&cpu.PCRelative != 0 && i.Operand != old.Operand {
				t.Fatalf("%v, copied from %v, is %+v and not %+v", i.Address, old.Address, i, old)
			}
			if !i.IsCall() && i.Flow != cpu.Branch {
				continue
			}
			row, oldRow := testkit.Must(fde.RowAt(i.Address)), testkit.Must(oldFDE.RowAt(old.Address))
			if fmt.Sprint(row.CFA, row.Rules, row.ArgsSize, row.SignedReturn) != fmt.Sprint(oldRow.CFA, oldRow.Rules, oldRow.ArgsSize, oldRow.SignedReturn) {
				t.Fatalf("the copy of %v unwinds by %+v, not %+v", old.Address, row, oldRow)
			}
			site, oldSite := callSiteAt(lsda, i.Address), callSiteAt(oldLSDA, old.Address)
			if i.IsCall() && ((site.End == 0) != (oldSite.End == 0) || site.Action != oldSite.Action ||
				original(site.LandingPad) != oldSite.LandingPad) {
				t.Fatalf("the copy of %v has the call site %+v, for %+v", old.Address, site, oldSite)
			}
			if site.LandingPad != 0 {
				pads++
			}
		}
	}
	if len(plan.Sites) < 2000 || len(plan.Refusals) > 20 || pads < 1000 {
		t.Errorf("%d sites, %d landing pads, and the refusals %v", len(plan.Sites), pads, plan.Refusals)
	}

	loops := 0
	for _, site := range plan.Sites {
		g := testkit.Must(image.Function(flow.Addr(site.Address)))
		for _, loop := range g.Loops {
			if moved, found := copyOf[loop.Address]; found && len(loop.Blocks) == 1 {
				if loops++; moved%relocate.Alignment != loop.Address%relocate.Alignment {
					t.Errorf("the loop at %v moved to %v", loop.Address, moved)
				}
			}
		}
	}
	if loops < 100 {
		t.Errorf("only %d loops were compared", loops)
	}
}

// Code that is apart and fixed up for a distance must be the code that is made for that distance.
func TestFixupsCoverAllThatDependsOnTheDistance(t *testing.T) {
	image, request := wholeLibrary(t)
	for _, function := range request.Functions {
		if g, err := image.Function(function.Entry); err == nil {
			for _, loop := range g.Loops {
				request.Loops = append(request.Loops, relocate.Loop{Header: loop.Address, Named: true})
			}
		}
	}
	request.Apart = true
	plan := testkit.Must(relocate.Prepare(t.Context(), image, request, nil))
	const shift = 0x12345000
	near := testkit.Must(plan.Place(somewhere, 1))
	far := testkit.Must(plan.Place(relocate.Addresses{somewhere.Data + shift, somewhere.Code + shift, somewhere.ReadOnly + shift}, 1))
	kinds := map[probe.FixupKind]int{}
	for _, fixup := range near.Fixups {
		field := near.Code[min(flow.Addr(fixup.Address)-somewhere.Code, flow.Addr(len(near.Code))):]
		if address := flow.Addr(fixup.Address); address >= somewhere.ReadOnly {
			field = near.ReadOnly[address-somewhere.ReadOnly:]
		} else if address < somewhere.Code {
			field = near.Data[address-somewhere.Data:]
		}
		change := map[probe.FixupKind]int32{probe.ToLibrary32: -shift, probe.FromLibrary32: shift}[fixup.Kind]
		binary.LittleEndian.PutUint32(field, binary.LittleEndian.Uint32(field)+uint32(change))
		kinds[fixup.Kind]++
	}
	got, want := slices.Concat(near.Code, near.ReadOnly, near.Data), slices.Concat(far.Code, far.ReadOnly, far.Data)
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("byte %#x of %#x of code, then tables and data, has no fix-up or a wrong one: % x", i, len(near.Code), got[i-4:i+4])
		}
	}
	if kinds[probe.ToLibrary32] < 10000 || kinds[probe.FromLibrary32] < 500 {
		t.Errorf("the fix-ups by kind are %v", kinds)
	}
}

func callSiteAt(lsda *unwind.LSDA, address flow.Addr) unwind.CallSite {
	for i := 0; lsda != nil && i < len(lsda.CallSites); i++ {
		if site := lsda.CallSites[i]; address >= site.Start && address < site.End {
			return site
		}
	}
	return unwind.CallSite{}
}

func TestWhatCannotBeDone(t *testing.T) {
	image, request := wholeLibrary(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := relocate.Prepare(cancelled, image, request, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}

	last := request.Functions[len(request.Functions)-1]
	plan := testkit.Must(relocate.Prepare(t.Context(), image, relocate.Request{
		Machine:   request.Machine,
		Functions: []relocate.Function{{Entry: 1}, last, last},
		Loops:     []relocate.Loop{{Header: last.Entry + 1}},
	}, nil))
	if len(plan.Sites) != 1 || len(plan.Refusals) != 2 || plan.Refusals[0].Address != 1 || !plan.Refusals[1].Loop {
		t.Errorf("the sites are %v and the refusals %v", plan.Sites, plan.Refusals)
	}
	if _, err := plan.Place(relocate.Addresses{Data: 3 << 30, Code: 3<<30 + 4096, ReadOnly: 3<<30 + 8192}, 1); err == nil {
		t.Error("code was placed out of reach")
	}
}
