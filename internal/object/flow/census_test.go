package flow

import (
	"bytes"
	"debug/elf"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pat/internal/testkit"
)

func open(t testing.TB, path string) *Image {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	image, err := NewImage(file, data)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// census counts what the analysis makes of every function of a file, and keeps a few examples of each thing.
type census struct {
	count    map[string]int
	examples map[string][]Addr
}

func (c *census) add(what string, address Addr) {
	if c.count[what]++; c.count[what] <= 6 {
		c.examples[what] = append(c.examples[what], address)
	}
}

func takeCensus(t *testing.T, image *Image) census {
	c := census{map[string]int{}, map[string][]Addr{}}
	table, err := image.FDEs()
	if err != nil {
		t.Fatal(err)
	}
	for _, fde := range table {
		if image.InPLT(fde.Start) || image.owner(fde.Start) != fde.Start {
			continue
		}
		g, err := image.Function(fde.Start)
		if err != nil {
			c.add("refused", fde.Start)
			t.Log(err)
			continue
		}
		c.add("functions", fde.Start)
		if image.isCold(Part{Start: fde.Start, FDE: &fde}) {
			c.add("cold parts with no owner", fde.Start)
		}
		c.addGraph(g)
	}
	return c
}

func (c *census) addGraph(g *Graph) {
	search := g.depthFirst()
	for i, block := range g.Blocks {
		if block.Ending == Computed {
			c.add("computed jumps", g.last(i).Address)
		}
		if !block.Reachable && !g.isPadding(i) && len(block.Preds) == 0 && !g.last(i).IsData() {
			c.add("unreachable", block.Start)
		}
		for _, edge := range block.Succs {
			loop := g.Blocks[edge.To].Loop
			if block.Reachable && search.descends(i, edge.To) && (loop == None || g.Loops[loop].Header != edge.To) {
				c.add("back edges outside loops", g.last(i).Address)
			}
		}
	}
	for _, s := range g.Switches {
		if c.add("switches", g.Insts[s.Jump].Address); !s.Bounded {
			c.add("switches with no bound", g.Insts[s.Jump].Address)
		}
		for _, target := range s.Targets {
			if g.PartAt(target) == nil {
				c.add("switches that lead outside", g.Insts[s.Jump].Address)
				break
			}
		}
	}
	for i, loop := range g.Loops {
		c.add("loops", loop.Address)
		if g.Facts(i).VectorBits > 0 {
			c.add("vector loops", loop.Address)
		}
		if _, found := g.Induction(i); found {
			c.add("loops with induction", loop.Address)
		}
	}
}

// PAT_TEST_BINARIES may name other files, for a census under -v.
func TestRealLibraries(t *testing.T) {
	files := strings.Fields(os.Getenv("PAT_TEST_BINARIES"))
	if len(files) == 0 {
		for _, library := range []string{"libstdc++.so.6", "libgfortran.so.5"} {
			files = append(files, strings.TrimSpace(testkit.Run(t, "", "gfortran", "-print-file-name="+library)),
				strings.TrimSpace(testkit.Run(t, "", cross+"gfortran", "-print-file-name="+library)))
		}
	}
	for _, file := range files {
		c := takeCensus(t, open(t, file))
		for what, count := range c.count {
			t.Log(file, what, count, c.examples[what])
		}
		n := c.count
		if n["refused"] > 0 || n["switches"] == 0 || n["computed jumps"] > n["switches"]/20 ||
			n["loops with induction"] < n["loops"]/10 {
			t.Errorf("%s: %v", file, n)
		}
	}
}

// Damaged code and tables may give any graph or an error, but never a panic.
func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range []program{build(t, "gcc -O2", "shapes.c"), build(t, "g++ -O2", "catch.cc"),
		build(t, cross+"gcc -O2"+tables, "shapes.c")} {
		for range 400 {
			data := bytes.Clone(p.named.Data)
			for range 4 {
				s := p.named.File.Section([]string{".text", ".text", ".eh_frame", ".gcc_except_table", ".rodata"}[random.IntN(5)])
				if s != nil {
					data[s.Offset+random.Uint64N(s.Size)] = byte(random.Uint32())
				}
			}
			image, _ := NewImage(p.named.File, data)
			for _, s := range p.named.Symbols() {
				if g, err := image.Group(s.Address); err == nil {
					g.Shape()
					(&census{map[string]int{}, map[string][]Addr{}}).addGraph(g)
				}
			}
		}
	}
}
