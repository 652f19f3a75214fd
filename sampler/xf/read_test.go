package xf

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func example() (w *Writer, thread, leaf ID) {
	w = NewWriter(Header{Job: 7, PID: 9})
	w.Text(TextHost, "node1")
	w.Module(Module{ModuleRecord{Number: 1}, "/bin/app"})
	thread = w.Thread(ThreadRecord{TID: 9})
	leaf = w.Node(thread, 0, KindRoot, 0, 0, 0)
	for i := range 200 {
		leaf = w.Node(thread, leaf, KindFrame, uint64(i), 0, 1)
	}
	w.Slots(thread, Slots{Calls: slices.Repeat([]Count{-3}, 600), Loops: []LoopSlot{{Hits: throttled - 2}}})
	return w, thread, leaf
}

func parse(data []byte) (*File, error) {
	return new(Reader).parse(bytes.NewReader(data), int64(len(data)))
}

func TestUnknownRecordsAndEmptyPagesAreSkipped(t *testing.T) {
	w, thread, leaf := example()
	w.add(thread, 200, make([]byte, 40))
	w.data = append(w.data, make([]byte, PageSize)...)
	w.Timeline(thread, []TimedSample{NewTimedSample(leaf, 0, 5)})
	f, err := parse(w.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if f.Damage != "" || f.Text(TextHost) != "node1" || f.Modules[0].Path != "/bin/app" || len(f.Nodes) != 201 ||
		f.Nodes[200].Parent != 199 || f.Slots[0].Calls[599].Calls() != 3 || f.Slots[0].Loops[0].Hits.Calls() != 2 ||
		f.NodeAt(uint64(f.Threads[0].Timeline[0].Node())) != 200 {
		t.Errorf("read %+v", f)
	}
}

func TestAFileCutAnywhereSaysSoAndKeepsWhatCameBefore(t *testing.T) {
	w, _, _ := example()
	data := w.Bytes()
	nodes := 0
	for size := 0; size < len(data); size += 3 {
		f, err := parse(data[:size])
		if (err != nil) != (size < sizeOf[Header]()) || err == nil && (f.Damage == "" || len(f.Nodes) < nodes) {
			t.Fatalf("cut at %d: %v, %+v", size, err, f)
		}
		if err == nil {
			nodes = len(f.Nodes)
		}
	}
	if nodes != 201 {
		t.Errorf("%d nodes with only the end cut", nodes)
	}
}

func TestALostPageIsCountedWhereverItLies(t *testing.T) {
	for _, how := range []string{"counted", "killed before the census", "with no census", "killed, with no census"} {
		w, thread, _ := example()
		w.Node(thread, w.Node(thread, 0, KindRoot, 0, 0, 0), KindSite, uint64(NewCode(0, 599)), 0, 3, 10)
		switch how {
		case "counted":
			w.InnerPages = 1
			w.data = append(w.data, make([]byte, PageSize)...) // handed out just before a kill
		case "with no census":
			w.Blocks, w.Ending = 0, Exited
		case "killed, with no census":
			w.Blocks, w.data = 0, append(w.data, make([]byte, PageSize)...)
		}
		whole := w.Bytes()
		if f, _ := parse(whole); f.Damage != "" {
			t.Errorf("%s, a whole file is damaged: %s", how, f.Damage)
		}
		for at := PageSize; at < len(whole); at += PageSize {
			data := slices.Clone(whole)
			clear(data[at:][:PageSize])
			if f, _ := parse(data); bytes.Equal(data, whole) == strings.Contains(f.Damage, "it has lost ") {
				t.Errorf("%s, with page %d blank the damage is %q", how, at/PageSize, f.Damage)
			}
		}
	}
}

func TestAKillWhileThinningLeavesNoTimedSampleTwice(t *testing.T) {
	w, thread, leaf := example()
	w.Timeline(thread, []TimedSample{
		NewTimedSample(leaf, 1, 1), NewTimedSample(leaf, 1, 3), NewTimedSample(leaf, 0, 2), NewTimedSample(leaf, 0, 3), NewTimedSample(leaf, 0, 4),
	})
	f, _ := parse(w.Bytes())
	if want := []TimedSample{NewTimedSample(leaf, 1, 1), NewTimedSample(leaf, 1, 3),
		NewTimedSample(leaf, 0, 4)}; !slices.Equal(f.Threads[0].Timeline, want) {
		t.Errorf("timeline %x, want %x", f.Threads[0].Timeline, want)
	}
}

func TestTheLocalFileOfTheSameProcessIsPreferred(t *testing.T) {
	copied, local := filepath.Join(t.TempDir(), "pe.0.xf"), filepath.Join(t.TempDir(), "pat-7-pe.0.xf")
	w, _, _ := example()
	w.Text(TextLocalFile, local)
	write := func(path string, job, elapsed uint64) {
		w.Job, w.ElapsedNs = job, elapsed
		if err := os.WriteFile(path, w.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write(copied, 7, 1)
	for job, want := range map[uint64]uint64{7: 2, 8: 1} {
		write(local, job, 2)
		if f, err := new(Reader).Read(copied); err != nil || f.ElapsedNs != want {
			t.Errorf("with a local file of job %d: %v, %+v", job, err, f)
		}
	}
}
