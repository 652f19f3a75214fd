package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/testkit"
	"pat/sampler/xf"
	"pat/sampler/xf/synthetic"
)

func write(folder, name string, content []byte) {
	testkit.Must(0, os.WriteFile(filepath.Join(folder, name), content, 0o666))
}

func newJob(t testing.TB) *synthetic.Job {
	folder := t.TempDir()
	testkit.Run(t, ".", "gcc", "-O2", "-g", "-Wl,--build-id", "testdata/program.c", "-o", filepath.Join(folder, "program"))
	return testkit.Must(synthetic.NewJob(filepath.Join(folder, "program"), 40))
}

func writeJob(t *testing.T, job *synthetic.Job, ranks int) (folder string, samples int64) {
	directory := t.TempDir()
	return filepath.Join(directory, "xf-files"), testkit.Must(job.Write(directory, ranks))
}

func index(files *Files, options Options) ([]byte, error) {
	var stored bytes.Buffer
	err := files.Convert(context.Background(), &stored, options)
	return stored.Bytes(), err
}

func load(stored []byte) *experiment.Experiment {
	return testkit.Must(ap2.Read(bytes.NewReader(stored), int64(len(stored)), "index.ap2"))
}

func convertFolder(folder string) *experiment.Experiment {
	return load(testkit.Must(index(testkit.Must(List(folder)), Options{})))
}

func shareOf(t *testing.T, files *Files, share, shares int) *os.File {
	file := testkit.Must(os.CreateTemp(t.TempDir(), "share"))
	t.Cleanup(func() { file.Close() })
	testkit.Must(0, files.Convert(context.Background(), file, Options{Share: share, Shares: shares}))
	return file
}

func totals(e *experiment.Experiment) (samples, timed int64) {
	for _, block := range e.Blocks {
		testkit.Must(0, block.Values(func(_ int, values []experiment.Value) error {
			for _, v := range values {
				if v.Metric == experiment.Samples {
					samples += v.Amount
				}
			}
			return nil
		}))
		testkit.Must(0, block.Timelines(func(_ int, timeline experiment.Timeline) error {
			for _, m := range timeline.Samples {
				timed += m.Count
			}
			return nil
		}))
	}
	return samples, timed
}

func TestEverySampleIsKeptHoweverTheWorkIsDivided(t *testing.T) {
	folder, want := writeJob(t, newJob(t), 150)
	files := testkit.Must(List(folder))
	alone := testkit.Must(index(files, Options{}))
	if samples, timed := totals(load(alone)); samples != want || timed != want {
		t.Errorf("%d samples and %d in timelines, want %d", samples, timed, want)
	}
	write(folder, "pe.70.xf", []byte("junk"))
	alone = testkit.Must(index(files, Options{}))
	random := rand.New(rand.NewPCG(1, 1))
	for _, shares := range []int{2, 3, 7, 100} {
		divided := testkit.Must(index(files, Options{Shares: shares, Converted: func(share int) *os.File {
			if random.IntN(4) == 0 {
				return nil // its task was lost
			}
			return shareOf(t, files, share, shares)
		}}))
		if !bytes.Equal(divided, alone) {
			t.Errorf("%d tasks give another index than one", shares)
		}
	}
}

func TestAShareIsNotTakenTwice(t *testing.T) {
	folder, _ := writeJob(t, newJob(t), 4)
	files := testkit.Must(List(folder))
	_, err := index(files, Options{Shares: 3, Converted: func(int) *os.File { return shareOf(t, files, 1, 3) }})
	if err == nil || !strings.Contains(err.Error(), "overlaps") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedAndMissingRanksAreNamedAndTheRestReported(t *testing.T) {
	job := newJob(t)
	folder, _ := writeJob(t, job, 9)
	whole, _ := job.Rank(1, 9)
	write(folder, "pe.1.xf", whole[:len(whole)-xf.PageSize])
	write(folder, "pe.2.xf", nil)
	write(folder, "pe.3.xf", []byte("\x7fCray"))
	write(folder, "pe.4.xf", whole)
	write(folder, "pe.5.xf", xf.NewWriter(xf.Header{Job: 1, PE: 5}).Bytes())
	write(folder, "pe.6.xf.part", whole)
	testkit.Must(0, errors.Join(os.Remove(filepath.Join(folder, "pe.6.xf")), os.Remove(filepath.Join(folder, "pe.8.xf"))))
	e := convertFolder(folder)
	var notes string
	for _, note := range e.Notes {
		notes += fmt.Sprintln(note.PEs, note.Text)
	}
	for _, want := range []string{
		"[1] pe.1.xf is damaged: it is cut short", "[2] pe.2.xf is left out: it is empty",
		"[3] pe.3.xf is left out: it is not a raw",
		"[4] pe.4.xf is left out: it holds PE 1", "[5] pe.5.xf is left out: it is of another run", "[6 8] 2 of the 9 ranks",
	} {
		if !strings.Contains(notes, want) {
			t.Errorf("no %q in\n%s", want, notes)
		}
	}
	if len(e.Processes) != 3 || len(e.Notes) != 6 {
		t.Errorf("%d processes, and notes\n%s", len(e.Processes), notes)
	}
	if testkit.Must(List(folder)).AreNewer(e.Origin) {
		t.Error("nothing has changed, yet the files are newer")
	}
	if write(folder, "pe.1.xf", whole); !testkit.Must(List(folder)).AreNewer(e.Origin) {
		t.Error("a file has become whole, yet the files are not newer")
	}
}

func TestRanksOfALargerRunAreLeftOut(t *testing.T) {
	job := newJob(t)
	folder, _ := writeJob(t, job, 2)
	stranger, _ := job.Rank(2, 4)
	write(folder, "pe.2.xf", stranger)
	if e := convertFolder(folder); len(e.Processes) != 2 || !strings.Contains(fmt.Sprint(e.Notes), "of 4 PEs, not 2") {
		t.Errorf("%d processes, and notes %v", len(e.Processes), e.Notes)
	}
}

func TestRanksThatWereNotToRecordAreNotMissing(t *testing.T) {
	folder := t.TempDir()
	w := xf.NewWriter(xf.Header{PECount: 200})
	w.Text(xf.TextSetting, "PAT_RT_EXPFILE_PES=0, 99,100-102,900")
	write(folder, "pe.0.xf", w.Bytes())
	if notes := convertFolder(folder).Notes; len(notes) != 1 || !slices.Equal(notes[0].PEs, []int{99, 100, 101, 102}) {
		t.Errorf("notes %v", notes)
	}
}

func TestAnInterruptionStopsConversion(t *testing.T) {
	folder, _ := writeJob(t, newJob(t), 300)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	last := 0
	err := testkit.Must(List(folder)).Convert(ctx, io.Discard, Options{Progress: func(_ string, done, _ int) { last = done; cancel() }})
	if !errors.Is(err, context.Canceled) || last == 0 {
		t.Errorf("%v after %d files", err, last)
	}
}

// convertDamaged checks that whatever is readable at all gives a valid experiment.
func convertDamaged(t *testing.T, folder string, raw []byte) {
	write(folder, "pe.0.xf", raw)
	files, err := Single(filepath.Join(folder, "pe.0.xf"))
	if err != nil {
		return
	}
	stored, err := index(files, Options{})
	if err != nil {
		t.Fatal(err)
	}
	totals(load(stored))
}

func TestNoDamageStopsConversion(t *testing.T) {
	sampled, _ := newJob(t).Rank(0, 1)
	random, folder := rand.New(rand.NewPCG(3, 3)), t.TempDir()
	for _, whole := range [][]byte{sampled, tracedExample().Bytes()} {
		var inUse []int
		for at := 0; at < len(whole); at += 8 {
			if !bytes.Equal(whole[at:at+8], make([]byte, 8)) {
				inUse = append(inUse, at)
			}
		}
		for range 300 {
			raw := slices.Clone(whole)
			for range 1 + random.IntN(6) {
				at, from := inUse[random.IntN(len(inUse))], inUse[random.IntN(len(inUse))]
				if random.IntN(2) == 0 {
					raw[at+random.IntN(8)] = byte(random.Uint32())
				} else {
					copy(raw[at:at+8], whole[from:])
				}
			}
			convertDamaged(t, folder, raw)
		}
	}
}

func FuzzRawFile(f *testing.F) {
	f.Add(tracedExample().Bytes())
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, raw []byte) { convertDamaged(t, folder, raw) })
}
