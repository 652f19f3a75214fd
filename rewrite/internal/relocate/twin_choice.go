package relocate

// A twin is several times the size of its original, so not all code gets one. First come the traced groups that have loops
// and those that are watched, and then what those loops call, traced or not, since a loop is judged with its callees.

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"pat/internal/object/flow"
)

// Limits for one file, in instructions but for the last.
const (
	mostWithLoops = 100_000
	mostInCallees = 25_000
	largestCallee = 5_000
	deepestCallee = 4
)

// promise says how likely a group's loops are to be worth logging. It is 0 when it can have no twin or has no loop.
func (c *Copier) promise() int {
	g := c.Graph
	switch {
	case len(g.Loops) == 0 || !c.canHaveTwin():
		return 0
	case c.Loops != nil:
		return 3
	}
	for loop := range g.Loops {
		if facts := g.Mix(loop); facts.HasFloatingPoint || facts.VectorBits > 0 {
			return 2
		}
	}
	return 1
}

// A twinChoice is a group that is to have a twin.
type twinChoice struct {
	graph *flow.Graph
	unit  int // the index of its usual copy, or none
	depth int // of calls from a traced loop
}

func chooseTwins(image *flow.Image, units []*unit, watched []flow.Addr) (chosen []twinChoice) {
	unitAt, isKnown := map[flow.Addr]int{}, map[flow.Addr]bool{}
	var ranked []int
	for i, u := range units {
		for _, c := range u.copies {
			unitAt[c.Original.Address] = i
		}
		if u.promise > 0 {
			ranked = append(ranked, i)
		}
	}
	choose := func(address flow.Addr, depth, room int) (size int) {
		if isKnown[address] || room <= 0 {
			return 0
		}
		isKnown[address] = true
		g, err := image.Group(address)
		if err != nil || len(g.Insts) > room {
			return 0
		}
		choice := twinChoice{g, flow.None, depth}
		for _, p := range g.Parts {
			if i, isTraced := unitAt[p.Start]; isTraced {
				choice.unit = i
			}
		}
		if choice.unit == flow.None && hasRestartableCode(image) || choice.unit != flow.None && units[choice.unit].hasTwin {
			return 0
		}
		for _, entry := range g.Entries {
			isKnown[entry] = true
		}
		if chosen = append(chosen, choice); choice.unit != flow.None {
			units[choice.unit].hasTwin = true
		}
		return len(g.Insts)
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(units[b].promise, units[a].promise) })
	room := mostWithLoops
	for _, i := range ranked {
		if units[i].instructions <= room {
			room -= choose(units[i].group, 0, room)
		}
	}
	for _, address := range watched {
		room -= choose(address, 0, room)
	}
	room = mostInCallees
	for i := 0; i < len(chosen) && chosen[i].depth < deepestCallee; i++ {
		for _, address := range callees(image, chosen[i].graph, chosen[i].depth == 0) {
			room -= choose(address, chosen[i].depth+1, min(room, largestCallee))
		}
	}
	return chosen
}

// hasRestartableCode reports whether the kernel knows some of a file's code by its address, as it does tcmalloc's.
func hasRestartableCode(image *flow.Image) bool { return image.File.Section("__rseq_cs") != nil }

// addTwins copies the chosen units again, now with twins, and puts those after all the usual copies.
func addTwins(ctx context.Context, image *flow.Image, units []*unit, request Request) ([]*unit, error) {
	chosen := chooseTwins(image, units, request.Watched)
	twins := make([]*versions, len(chosen))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, choice := range chosen {
		workers.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if choice.unit == flow.None {
				twins[i] = request.Machine.untracedVersions(image, choice.graph, request.Apart)
			} else if u := units[choice.unit].again(image, request); u != nil {
				units[choice.unit], twins[i] = u, u.versions
			}
			return nil
		})
	}
	err := workers.Wait()
	for _, v := range []version{pacer, twin} {
		for _, family := range twins {
			if family != nil {
				units = append(units, family[v])
			}
		}
	}
	return units, err
}

func (u *unit) again(image *flow.Image, request Request) *unit {
	graph, err := image.Group(u.group)
	if err != nil {
		return nil
	}
	c := request.Machine.newCopier(image, graph, request.Apart)
	c.places = make([]places, len(graph.Insts))
	if c.chooseSites(u.targets, request.TimeAll) != nil {
		return nil
	}
	u, _ = c.copyAll()
	return u
}
