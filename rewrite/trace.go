package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"maps"
	"slices"

	"path/filepath"

	"pat/internal/object"
	"pat/internal/probe"
	"pat/rewrite/internal/elfedit"
	"pat/rewrite/internal/relocate"
)

// trace adds to a draft the traced copies of a module's chosen code. It leaves the plan's id 0 when there are none.
func (b *build) trace(ctx context.Context, m *module, d *draft, output string) error {
	if m.isUntouched() {
		return nil
	}
	request := m.request()
	request.Machine = machines[b.Machine()]
	request.TimeAll, request.NoTwins, request.Apart = b.Targets.TimeAll, b.Targets.NoTwins, m.library != nil
	plan, err := relocate.Prepare(ctx, m.code.Image, request, func(done, total int) {
		b.Progress("Tracing "+filepath.Base(m.path), done, total)
	})
	if err != nil {
		b.refuseAll(m, "its file cannot be rewritten: "+err.Error())
		return ctx.Err()
	}
	if !plan.IsEmpty() {
		err := d.addCode(m, plan)
		if errors.Is(err, elfedit.ErrOutOfReach) || errors.Is(err, relocate.ErrTooFar) {
			b.refuseAll(m, "its file has over 2 GiB of static data, which leaves no room for probes within reach of the code; "+
				"samples are still taken, and linking with -no-pie or -Wl,-z,max-page-size=0x200000 makes room")
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.path, err)
		}
	}
	if len(plan.Sites) > 0 {
		b.Traced = append(b.Traced, m.describe(plan.Sites, output))
	}
	for _, refusal := range plan.Refusals {
		b.refuse(m, refusal)
	}
	return nil
}

func (m *module) isUntouched() bool { return len(m.functions)+len(m.loops)+len(m.watched) == 0 }

func (m *module) request() (request relocate.Request) {
	for fn, lasting := range m.functions {
		for _, part := range fn.Entries() {
			request.Functions = append(request.Functions,
				relocate.Function{Entry: part.Start, Body: part.Kind == object.Parallel, MayStop: !lasting})
		}
	}
	slices.SortFunc(request.Functions, func(a, b relocate.Function) int { return cmp.Compare(a.Entry, b.Entry) })
	for _, fn := range m.watched {
		for _, part := range fn.Parts {
			if part.Kind != object.Cold {
				request.Watched = append(request.Watched, part.Start)
			}
		}
	}
	for _, header := range slices.Sorted(maps.Keys(m.loops)) {
		loop := m.loops[header]
		request.Loops = append(request.Loops,
			relocate.Loop{Header: header, Named: loop.named, Exits: new(m.code.Exits(loop.Loop)), MayStop: !loop.lasting})
	}
	return request
}

// addCode gives the plan its addresses, and puts the result in the draft.
func (d *draft) addCode(m *module, plan *relocate.Plan) error {
	at, err := m.place(plan)
	if err != nil {
		return err
	}
	data, code, constant := at[0], at[1], at[2]
	id := planID(m, plan)
	places := relocate.Addresses{Data: object.Addr(data), Code: object.Addr(code), ReadOnly: object.Addr(constant)}
	out, err := plan.Place(places, id)
	if err != nil {
		return err
	}
	whole := func(name string, address uint64, content []byte) []elfedit.Section {
		return []elfedit.Section{{Name: name, Extent: elfedit.Extent{Address: address, Size: uint64(len(content))}}}
	}
	d.Segments = []elfedit.Segment{
		{Address: data, Flags: elf.PF_R | elf.PF_W, Content: out.Data, Sections: whole(".pat.data", data, out.Data)},
		{Address: code, Flags: elf.PF_R | elf.PF_X, Content: out.Code, Sections: whole(".pat.text", code, out.Code)},
		{Address: constant, Flags: elf.PF_R, Content: out.ReadOnly, Sections: []elfedit.Section{
			{Name: ".eh_frame_hdr", Extent: extent(out.FrameHeader)},
			{Name: ".eh_frame", Extent: extent(out.Frames)},
			{Name: ".pat.rodata", Extent: extent(out.Tables)},
		}},
	}
	d.FrameHeader = extent(out.FrameHeader)
	for _, c := range out.Copies {
		d.Symbols = append(d.Symbols, elfedit.Symbol{Name: m.copyName(c), Extent: extent(c.Extent)})
	}
	d.manifest.Plan, d.manifest.Sites, d.manifest.Map = id, plan.Sites, out.Map
	if m.library != nil {
		d.attachment = m.attachment(plan, out)
	} else {
		d.patch(m, out.Patches, data)
	}
	return nil
}

func (m *module) place(plan *relocate.Plan) ([]uint64, error) {
	sizes := []uint64{plan.DataSize, plan.CodeSize, plan.ReadOnlySize}
	if m.library != nil {
		return m.file.ObjectPlaces(sizes...), nil
	}
	return m.file.Place(plan.Lowest, plan.Highest, sizes...)
}

// patch plants the jumps in the file, and notes how to make it plain again.
func (d *draft) patch(m *module, patches []relocate.Patch, descriptor uint64) {
	undo := &d.manifest.Undo
	for _, patch := range patches {
		address := uint64(patch.Address)
		d.Patches = append(d.Patches, elfedit.Patch{Address: address, Content: patch.Bytes})
		undo.Bytes = append(undo.Bytes, probe.Bytes{Address: address, Content: bytes.Clone(m.file.At(address, uint64(len(patch.Bytes))))})
	}
	undo.Bytes = append(undo.Bytes, probe.Bytes{Address: descriptor, Content: make([]byte, len(probe.Magic))})
	undo.FrameHeader, undo.FrameHeaderSize = m.file.FrameHeader().Address, m.file.FrameHeader().Size
}

func extent(e relocate.Extent) elfedit.Extent {
	return elfedit.Extent{Address: uint64(e.Address), Size: e.Size}
}

// planID differs between builds whose raw files would mean different things.
func planID(m *module, plan *relocate.Plan) uint64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, crc32.ChecksumIEEE(m.data), plan.Sites, plan.CodeSize)
	return hash.Sum64() | 1
}

// copyName is the symbol of a copy. Debuggers show the suffix as they do a compiler's: "f() [clone .pat]".
func (m *module) copyName(c relocate.Copy) string {
	original, suffix := c.Original.Address, ".pat"
	if c.Version != "" {
		suffix = "." + c.Version + suffix
	}
	if original == 0 {
		return "pat_probes"
	}
	if _, part := m.code.FunctionAt(original); part != nil && part.Symbol != "" {
		return part.Symbol + suffix
	}
	return m.code.AddressName(original) + suffix
}

func (m *module) describe(sites []probe.Site, output string) Traced {
	traced := Traced{Original: m.original, Output: output}
	seen := map[*object.Function]bool{}
	for _, site := range sites {
		if site.Loop {
			traced.Loops = append(traced.Loops, m.nameOf(object.Addr(site.Address), true))
		} else if fn, _ := m.code.FunctionAt(object.Addr(site.Address)); fn != nil && !seen[fn] && !site.Lookups {
			seen[fn] = true
			traced.Functions = append(traced.Functions, fn.Name())
		}
	}
	return traced
}

func (m *module) nameOf(address object.Addr, loop bool) string {
	if chosen, found := m.loops[address]; loop && found {
		return chosen.Name
	}
	if fn, _ := m.code.FunctionAt(address); fn != nil {
		return fn.Name()
	}
	return m.code.AddressName(address)
}

func (b *build) refuse(m *module, r relocate.Refusal) {
	b.addRefusal(probe.Refusal{Module: m.original, Name: m.nameOf(r.Address, r.Loop),
		Address: uint64(r.Address), Loop: r.Loop, Reason: r.Reason})
}

func (b *build) refuseAll(m *module, reason string) {
	request := m.request()
	for _, fn := range request.Functions {
		b.refuse(m, relocate.Refusal{Address: fn.Entry, Reason: reason})
	}
	for _, loop := range request.Loops {
		b.refuse(m, relocate.Refusal{Address: loop.Header, Loop: true, Reason: reason})
	}
}
