package convert

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"pat/internal/testkit"
	"pat/sampler/expdir"
)

func partOf(t *testing.T, c *Converter, some Range, parts Parts) *Part {
	file := testkit.Must(os.CreateTemp(t.TempDir(), ""))
	t.Cleanup(func() { file.Close() })
	testkit.Must(0, c.WritePart(t.Context(), file, some, parts))
	return &Part{Range: some, File: file}
}

func indexOf(t *testing.T, c *Converter, parts Parts) []byte {
	var stored bytes.Buffer
	testkit.Must(0, c.WriteIndex(t.Context(), &stored, parts))
	return stored.Bytes()
}

func TestAnyTreeOverTheFilesOfNodesGivesTheSameIndex(t *testing.T) {
	const ranks = 140
	job, directory, random := newJob(t), t.TempDir(), rand.New(rand.NewPCG(5, 5))
	apart, _ := writeJob(t, job, ranks)
	alone := testkit.Must(index(testkit.Must(List(apart)), Options{}))
	job.SharesFiles = true
	testkit.Must(job.Write(directory, ranks))
	c := testkit.Must(List(filepath.Join(directory, expdir.Raw))).NewConverter(Options{})
	defer c.Close()
	var tree func(some Range, depth int) Parts
	tree = func(some Range, depth int) Parts {
		parts := map[int]*Part{}
		for first := some.First; depth > 0 && first < some.End; {
			below := Range{first, first + 1 + random.IntN(some.End-first)}
			if first = below.End; random.IntN(5) > 0 {
				parts[below.First] = partOf(t, c, below, tree(below, depth-1))
			}
		}
		return func(first int) *Part { return parts[first] }
	}
	if !bytes.Equal(indexOf(t, c, tree(c.Shares(0, 1, 1), 3)), alone) {
		t.Error("the index is another than that of one process, from a file for each rank")
	}
}

func TestAnOldPartIsTakenUnlessItsFilesHaveGrown(t *testing.T) {
	job := newJob(t)
	folder, _ := writeJob(t, job, 3)
	c := testkit.Must(List(folder)).NewConverter(Options{})
	defer c.Close()
	want, all := indexOf(t, c, nil), c.Shares(0, 1, 1)
	good := partOf(t, c, all, nil)
	whole, _ := job.Rank(1, 3)
	write(folder, "pe.1.xf", whole[:len(whole)/2])
	early := partOf(t, c, all, nil)
	good.IsOld, early.IsOld = true, true
	if !bytes.Equal(indexOf(t, c, func(int) *Part { return good }), want) {
		t.Error("the ranks of a good part were converted again")
	}
	if write(folder, "pe.1.xf", whole); !bytes.Equal(indexOf(t, c, func(int) *Part { return early }), want) {
		t.Error("a stale part was taken")
	}
}

func TestAPartWithAChangedByteIsConvertedAgain(t *testing.T) {
	folder, _ := writeJob(t, newJob(t), 3)
	c := testkit.Must(List(folder)).NewConverter(Options{})
	defer c.Close()
	part := partOf(t, c, c.Shares(0, 1, 1), nil)
	if !c.IsSound(t.Context(), *part) {
		t.Error("a new part is not sound")
	}
	testkit.Must(part.File.WriteAt([]byte("in the first values"), 50))
	if c.IsSound(t.Context(), *part) || !bytes.Equal(indexOf(t, c, func(int) *Part { return part }), indexOf(t, c, nil)) {
		t.Error("a damaged part was taken")
	}
}

func TestAPartWithNoNamesIsTakenOnlyWhileTheBinaryIsAway(t *testing.T) {
	folder, _ := writeJob(t, newJob(t), 3)
	files, program := testkit.Must(List(folder)), convertFolder(folder).Run.Program
	testkit.Must(0, os.Rename(program, program+".away"))
	blind, seeing := files.NewConverter(Options{}), files.NewConverter(Options{})
	defer blind.Close()
	defer seeing.Close()
	part := partOf(t, blind, blind.Shares(0, 1, 1), nil)
	if !blind.IsSound(t.Context(), *part) {
		t.Error("the part is refused, though converting again gives no more")
	}
	testkit.Must(0, os.Rename(program+".away", program))
	if !bytes.Equal(indexOf(t, seeing, func(int) *Part { return part }), indexOf(t, seeing, nil)) {
		t.Error("the index lacks names that its task could see")
	}
}
