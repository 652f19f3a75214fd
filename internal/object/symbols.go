package object

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"pat/internal/elffile"
	"pat/internal/object/flow"
	"pat/internal/object/names"
)

// piece is a range of code with the names that it has, before it joins a function.
type piece struct {
	symbol           // the most public of its names
	aliases []symbol // all of them, that one first
	end     Addr
}

type symbol struct {
	names.Parsed
	name     string
	start    Addr
	size     uint64
	unit     int    // numbers the object file that a local symbol is listed under; else 0
	file     string // the source of that object file, if no other object file can see the symbol
	exported bool
	weak     bool
	obsolete bool // kept only for programs linked against an older version
	untyped  bool // a label in assembly code
	resolver bool // it chooses among implementations at load time
	nameless bool
}

// readPieces returns the code that symbols cover, and the unwind records that they do not, by address.
func (f *File) readPieces() []piece {
	frames, _ := f.Image.FDEs() // the records before any damage are still good
	symbols := f.readSymbols()
	var pieces []piece
	var covered Addr // the end of the code that has a name so far
	nextFrame := 0
	addFramesBefore := func(limit Addr) {
		for ; nextFrame < len(frames) && frames[nextFrame].Start < limit; nextFrame++ {
			if frame := frames[nextFrame]; frame.Start >= covered && f.codeEnd(frame.Start) != 0 {
				name := f.AddressName(frame.Start)
				s := symbol{Parsed: names.Whole(name), name: name, start: frame.Start, nameless: true}
				pieces = append(pieces, piece{symbol: s, end: frame.End})
				covered = frame.End
			}
		}
	}
	for len(symbols) > 0 {
		start := symbols[0].start
		count := sort.Search(len(symbols), func(i int) bool { return symbols[i].start > start })
		p := piece{symbol: symbols[0], aliases: symbols[:count]}
		symbols = symbols[count:]
		addFramesBefore(start)
		limit := f.codeEnd(start)
		size := slices.MaxFunc(p.aliases, func(a, b symbol) int { return cmp.Compare(a.size, b.size) }).size
		switch frame := frames.Find(start); {
		case size > 0:
			p.end = start + Addr(min(size, uint64(limit-start)))
		case p.untyped && start < covered:
			continue
		case frame >= 0:
			p.end = frames[frame].End
		case nextFrame < len(frames):
			p.end = min(limit, frames[nextFrame].Start)
		default:
			p.end = limit
		}
		if size == 0 && len(symbols) > 0 {
			p.end = min(p.end, symbols[0].start)
		}
		pieces = append(pieces, p)
		covered = max(covered, p.end)
	}
	addFramesBefore(^Addr(0))
	return pieces
}

// codeEnd returns the end of the section of ordinary code that holds an address, or 0. The procedure linkage
// table is no such section, nor is one that pat-build added.
func (f *File) codeEnd(address Addr) Addr {
	for _, s := range f.mapping.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && uint64(address)-s.Addr < s.Size {
			if elffile.IsPLT(s) || strings.HasPrefix(s.Name, ".pat") {
				return 0
			}
			return Addr(s.Addr + s.Size)
		}
	}
	if len(f.mapping.Sections) == 0 && f.Image.IsCode(address) {
		return address + Addr(len(f.Image.From(address)))
	}
	return 0
}

// readSymbols returns the symbols of code by address, the most public name of each address first.
func (f *File) readSymbols() []symbol {
	static, _ := f.mapping.Symbols() // a stripped file has none
	if len(static) == 0 {
		if separate := f.debug.separate(); separate != nil {
			static, _ = separate.Symbols()
		} else if mini := f.debug.mini(); mini != nil {
			static, _ = mini.Symbols()
		} else {
			static = f.mapping.goSymbols()
		}
	}
	dynamic, _ := f.mapping.DynamicSymbols() // nor has a static file these
	parse := names.Parse
	if flow.IsGo(f.mapping.File) {
		parse = names.Whole // the dots in Go's names do not start suffixes
	}
	symbols := make([]symbol, 0, len(static)+len(dynamic))
	for _, table := range [][]elf.Symbol{static, dynamic} {
		unit, file := 0, ""
		for _, s := range table {
			kind, local := elf.ST_TYPE(s.Info), elf.ST_BIND(s.Info) == elf.STB_LOCAL
			if kind == elf.STT_FILE {
				unit, file = unit+1, s.Name
			}
			untyped := kind == elf.STT_NOTYPE && (!local || s.Size > 0)
			isCode := kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC || untyped
			isDefined := s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS
			if !isCode || !isDefined || s.Name == "" || flow.NamesDetour(s.Name) || f.codeEnd(Addr(s.Value)) == 0 {
				continue
			}
			name, version, versioned := strings.Cut(s.Name, "@")
			found := symbol{
				Parsed: parse(name), name: name, start: Addr(s.Value), size: s.Size,
				exported: !local, weak: elf.ST_BIND(s.Info) == elf.STB_WEAK, untyped: untyped, resolver: kind == elf.STT_GNU_IFUNC,
				obsolete: s.HasVersion && s.VersionIndex.IsHidden() || versioned && !strings.HasPrefix(version, "@"),
			}
			if local {
				found.unit = unit
			}
			// Linkers make hidden symbols local, and bfd lists those under a file with no name.
			if local && elf.ST_VISIBILITY(s.Other) == elf.STV_DEFAULT {
				found.file = file
			}
			symbols = append(symbols, found)
		}
	}
	slices.SortFunc(symbols, compareSymbols)
	return slices.CompactFunc(symbols, func(a, b symbol) bool { return a.start == b.start && a.name == b.name })
}

// compareSymbols orders by address, with the most public name of each address first.
func compareSymbols(a, b symbol) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Or(cmp.Compare(a.obscurity(), b.obscurity()), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
}

// obscurity is lowest for the alias that a programmer would have written.
func (s *symbol) obscurity() int {
	internal := len(s.name) > 1 && s.name[0] == '_' && s.name[1] != 'Z' && s.name[1] != 'R'
	profiling := strings.HasPrefix(s.name, "PMPI") || strings.HasPrefix(s.name, "pmpi")
	rank := 0
	for _, flaw := range [...]bool{s.untyped, s.name != s.Base, !s.exported, internal, s.obsolete, profiling} {
		if rank *= 2; flaw {
			rank++
		}
	}
	return rank
}

// pieceAt returns the index of the last piece that starts at or before an address, or -1.
func pieceAt(pieces []piece, address Addr) int {
	return sort.Search(len(pieces), func(i int) bool { return pieces[i].start > address }) - 1
}

// nameImplementations gives a resolver's name to the private code that it chooses from. Without it, the exp and
// memset of the C library would show as addresses, or as __memset_avx2_unaligned_erms.
func (f *File) nameImplementations(pieces []piece) {
	for i := range pieces {
		resolver := &pieces[i]
		if !resolver.resolver {
			continue
		}
		for _, target := range f.Image.CPU.References(f.Image.Bytes(resolver.start, resolver.end), resolver.start, false) {
			if j := pieceAt(pieces, target); j >= 0 && pieces[j].start == target && pieces[j].isPrivate() {
				p := &pieces[j]
				p.Parsed, p.unit, p.nameless = resolver.Parsed, resolver.unit, false
				p.Kind = Clone
			}
		}
	}
}

func (s *symbol) isPrivate() bool {
	return s.nameless || !s.exported && s.Kind != Clone && strings.HasPrefix(s.name, "__")
}

// nameMain finds main in a stripped program: it is the last function whose address the start-up code takes.
func (f *File) nameMain(pieces []piece) {
	entry := Addr(f.mapping.Entry)
	i := pieceAt(pieces, entry)
	if i < 0 || pieces[i].start != entry || !f.Image.CPU.IsProgramStart(f.Image.Bytes(entry, pieces[i].end)) {
		return
	}
	var main *piece
	for _, target := range f.Image.CPU.References(f.Image.Bytes(entry, pieces[i].end), entry, false) {
		if !f.Image.IsCode(target) {
			target = f.Image.Pointer(target)
		} else if far, isJump := f.Image.OnlyJumps(target, pieces[i].end); isJump { // AArch64's has a way to a main that is far off
			target = far
		}
		if j := pieceAt(pieces, target); j >= 0 && pieces[j].start == target {
			main = &pieces[j]
		}
	}
	if main != nil && main.nameless {
		main.symbol = symbol{Parsed: names.Whole("main"), name: "main", start: main.start}
		main.aliases = []symbol{main.symbol}
	}
}
