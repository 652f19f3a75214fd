package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/reports/internal/fixture"
	"pat/reports/internal/summary"
)

// grid is a halo exchange of one byte to each neighbour. Order gives the rank of each cell.
func grid(sides [3]int, perNode int, order []int) *experiment.Experiment {
	b := fixture.New(experiment.Sampled, len(order), 1)
	send := b.Context("main > MPI MPI_Send > size 0")
	first := len(b.Contexts)
	for rank := range order {
		b.Processes[rank].Host = fmt.Sprint("node", rank/perNode)
		b.Contexts = append(b.Contexts, experiment.Context{Parent: send, Kind: experiment.KindPeer, Ref: int32(rank)})
	}
	link := func(from, to int) {
		own := &b.Blocks[order[from]].(experiment.MemoryBlock)[0]
		own.Values = append(own.Values, experiment.Value{Amount: 1, Context: int32(first + order[to]),
			Metric: experiment.BytesSent})
	}
	for cell := range order {
		for axis, step := 0, 1; axis < 3; axis, step = axis+1, step*sides[axis] {
			if cell/step%sides[axis] > 0 {
				link(cell, cell-step)
				link(cell-step, cell)
			}
		}
	}
	return b.Experiment
}

func inOrder(count int) (order []int) {
	for rank := range count {
		order = append(order, rank)
	}
	return order
}

func propose(t testing.TB, e *experiment.Experiment) *Proposal {
	t.Helper()
	p, err := Propose(t.Context(), summary.NewRun(e, "", ""), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestGridsComeCloseToBlocks(t *testing.T) {
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm
	for _, c := range []struct {
		sides   [3]int
		perNode int
		order   []int
		blocks  float64 // the bytes between nodes that hold square or cubic blocks
	}{
		{[3]int{16, 16, 1}, 16, inOrder(256), 2 * 2 * 3 * 16},
		{[3]int{16, 16, 1}, 16, shuffled(256), 2 * 2 * 3 * 16},
		{[3]int{12, 12, 1}, 16, inOrder(144), 2 * 2 * 2 * 12},
		{[3]int{16, 16, 16}, 64, inOrder(4096), 2 * 3 * 3 * 256},
	} {
		e := grid(c.sides, c.perNode, c.order)
		p := propose(t, e)
		if len(p.Files) == 0 {
			t.Fatalf("%v: no placement was found", c.sides)
		}
		stated := p.Table.Total.Children[1].Number(0)
		t.Logf("%v: from %g to %g bytes; blocks give %g", c.sides, p.Table.Total.Children[0].Number(0), stated, c.blocks)
		if stated > 1.25*c.blocks {
			t.Errorf("%v: %g bytes pass between nodes, and with blocks %g", c.sides, stated, c.blocks)
		}

		// A job that is placed as the files say has the stated traffic, and as many ranks on each node as before.
		nodes, rankfile := strings.Fields(string(p.Files[0].Content)), strings.Split(string(p.Files[1].Content), "\n")
		for node, line := range strings.Fields(string(p.Files[2].Content)) {
			ranks := strings.Split(line, ",")
			for slot, word := range ranks {
				var rank int
				fmt.Sscan(word, &rank)
				if len(ranks) != c.perNode || nodes[rank] != fmt.Sprint(node) ||
					rankfile[rank] != fmt.Sprintf("rank %d=+n%d slot=%d", rank, node, slot) {
					t.Fatalf("%v: the files disagree on rank %d", c.sides, rank)
				}
				e.Processes[rank].Host = nodes[rank]
			}
		}
		if got := propose(t, e).Table.Total.Children[0].Number(0); got != stated {
			t.Errorf("%v: the cut was stated as %g, and is %g", c.sides, stated, got)
		}
	}
}

func TestNothingToPropose(t *testing.T) {
	if p := propose(t, grid([3]int{64, 1, 1}, 10, inOrder(64))); p.Files != nil || len(p.Table.Total.Children) != 1 {
		t.Errorf("a chain in order is placed well already, but got %+v", p.Table)
	}
	partial := grid([3]int{4, 4, 1}, 4, inOrder(16))
	partial.Run.PEs++
	for why, e := range map[string]*experiment.Experiment{"every rank": partial,
		"several nodes": grid([3]int{4, 4, 1}, 16, inOrder(16)), "messages": fixture.New(experiment.Sampled, 4, 1).Experiment} {
		if p := propose(t, e); p.Table.Total != nil || !strings.Contains(p.Table.Missing, why) {
			t.Errorf("want %q, got %+v", why, p.Table)
		}
	}
}

func TestThreadsGetCores(t *testing.T) {
	lines := strings.Split(string(files([]int{0, 1, 1, 0}, []int{2, 2}, 4)[1].Content), "\n")
	if !slices.Contains(lines, "rank 3=+n0 slot=4-7") {
		t.Error(lines)
	}
}

func BenchmarkTenThousandRanks(b *testing.B) {
	e := grid([3]int{25, 20, 20}, 128, inOrder(10_000))
	for b.Loop() {
		propose(b, e)
	}
}
