package object

// Compilers name the code that they derive from a function after it: step.cold, step.isra.0, step._omp_fn.1. These
// are static symbols, so the name alone does not say which step is meant when several files have one. The symbol
// table lists static symbols file by file: a piece joins the step of its own file, else the one that all files see.
// Where inlining left no step at all, the pieces of one file form a function with no entry.

import (
	"cmp"
	"slices"
	"strings"

	"pat/internal/object/names"
)

type candidate struct {
	*symbol
	function *Function
	piece    int
}

// group joins pieces into functions.
func group(pieces []piece) []*Function {
	var functions []*Function
	byBase := map[string][]candidate{}
	// Entries go first and cold parts last, so that each piece finds what it was derived from.
	for _, kinds := range [][]PartKind{{Entry}, {Clone, Split, Parallel}, {Cold}} {
		for i := range pieces {
			p := &pieces[i]
			if !slices.Contains(kinds, p.Kind) {
				continue
			}
			var fn *Function
			if p.Kind != Entry {
				fn = owner(pieces, i, byBase[p.Base])
			}
			if fn == nil {
				fn = &Function{Symbol: p.Base, Address: p.start, file: p.file, nameless: p.nameless}
				if len(p.aliases) > 1 {
					fn.symbols = slices.Clone(p.aliases)
				}
				functions = append(functions, fn)
				if !p.nameless {
					byBase[p.Base] = append(byBase[p.Base], candidate{&p.symbol, fn, i})
				}
			}
			for j := range p.aliases {
				alias := &p.aliases[j]
				if alias.name != fn.Symbol {
					fn.aliases = append(fn.aliases, alias.name)
				}
				if j > 0 {
					byBase[alias.Base] = append(byBase[alias.Base], candidate{alias, fn, i})
				}
			}
			fn.add(p)
		}
	}
	for _, fn := range functions {
		slices.SortFunc(fn.Parts[1:], func(a, b Part) int { return cmp.Compare(a.Start, b.Start) })
	}
	return functions
}

func (fn *Function) add(p *piece) {
	part := Part{Kind: p.Kind, Symbol: p.name, Start: p.start, End: p.end}
	if p.Kind == Cold {
		part.Hot = fn.Address
		hot, _, _ := strings.Cut(p.name, ".cold")
		if i := slices.IndexFunc(fn.Parts, func(other Part) bool { return other.Symbol == hot }); i >= 0 {
			part.Hot = fn.Parts[i].Start
		}
	}
	fn.Parts = append(fn.Parts, part)
}

// owner chooses the function that a piece was derived from, or nil.
func owner(pieces []piece, index int, candidates []candidate) *Function {
	p := &pieces[index]
	var best *Function
	bestScore := 0
	for _, c := range candidates {
		score := 0
		switch {
		case c.unit == p.unit:
			score = 6
		case c.file == "" && (p.Kind != Clone || names.IsMangled(p.Base) || sameObject(pieces, index, c.piece)):
			score = 4
		case p.Kind == Cold:
			score = 2 // it has an owner for certain, and gold lists what a version script hid under the wrong file
		default:
			continue
		}
		if c.Stem == p.Stem {
			score++
		} else if p.Stem != p.Base && c.Stem != c.Base {
			continue // two functions that the compiler numbered apart
		}
		if score > bestScore {
			best, bestScore = c.function, score
		}
	}
	return best
}

// sameObject guesses whether a static clone and a public function come from one object file, rather than sharing
// a name by chance: an object file's code is contiguous, so no static function of another lies between them.
func sameObject(pieces []piece, clone, public int) bool {
	return !slices.ContainsFunc(pieces[min(clone, public):max(clone, public)], func(p piece) bool {
		return p.file != "" && p.unit != pieces[clone].unit
	})
}

// nameOutlined finds the owners of the OpenMP bodies that clang, before version 17, calls just ".omp_outlined.".
// The owner is the function that takes the body's address or, by the debug information, what was inlined there.
func (f *File) nameOutlined(pieces []piece) {
	type use struct {
		piece int
		at    Addr
	}
	uses := map[Addr]*use{}
	for _, p := range pieces {
		if p.Base == "" {
			uses[p.start] = nil
		}
	}
	if len(uses) == 0 {
		return
	}
	for i, p := range pieces {
		for at, target := range f.Image.CPU.References(f.Image.Bytes(p.start, p.end), p.start, true) {
			// Clang puts a body after its owner; other users are places where the owner was inlined.
			if known, wanted := uses[target]; wanted && target != p.start && (known == nil || at < target) {
				uses[target] = &use{i, at}
			}
		}
	}
	var name func(p *piece)
	name = func(p *piece) {
		if p.Base != "" {
			return
		}
		p.Base, p.Stem = p.name, p.name // stands if no owner turns up
		u := uses[p.start]
		if u == nil {
			return
		}
		user := &pieces[u.piece]
		name(user)
		p.Base, p.Stem = user.Base, user.Stem
		if _, inlines := f.Source(u.at); len(inlines) > 0 {
			p.Base = inlines[len(inlines)-1].Symbol
			p.Stem = p.Base
		}
	}
	for i := range pieces {
		name(&pieces[i])
	}
}
