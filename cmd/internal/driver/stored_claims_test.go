package driver_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"pat/cmd/internal/commands"
	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/testkit"
	"pat/reports"
	"pat/sampler/xf"
)

// A small file that claims much is refused, or reported, in little memory.
const littleMemory = 256 << 20

func gunzip(packed []byte) []byte {
	return testkit.Must(io.ReadAll(testkit.Must(gzip.NewReader(bytes.NewReader(packed)))))
}

// indexWith changes one member of a real index.
func indexWith(name string, change func(content []byte) []byte) []byte {
	members := unzip(testkit.Must(os.ReadFile(version1 + "traced.ap2")))
	m := &members[slices.IndexFunc(members, func(m member) bool { return m.name == name })]
	m.content = change(m.content)
	return rezip(members, zip.Deflate)
}

func replacing(old, new string) func([]byte) []byte {
	return func(content []byte) []byte { return bytes.Replace(content, []byte(old), []byte(new), 1) }
}

func chainOfContexts(depth int64) (content []byte) {
	for _, number := range append([]int64{depth + 1, 1, 0, 0}, slices.Repeat([]int64{1, 1, 0}, int(depth))...) {
		content = binary.AppendVarint(content, number)
	}
	return content
}

// profileOf has one sample, whose frames all lie at one address.
func profileOf(frames, inlines int) []byte {
	function := &profile.Function{ID: 1, Name: "f"}
	location := &profile.Location{ID: 1, Line: slices.Repeat([]profile.Line{{Function: function}}, inlines)}
	var packed bytes.Buffer
	testkit.Must(0, (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples"}}, Function: []*profile.Function{function},
		Location: []*profile.Location{location},
		Sample:   []*profile.Sample{{Value: []int64{1}, Location: slices.Repeat([]*profile.Location{location}, frames)}},
	}).Write(&packed))
	return packed.Bytes()
}

func TestFalseClaimsAreRefused(t *testing.T) {
	var samples bytes.Buffer
	packer := gzip.NewWriter(&samples)
	testkit.Must(packer.Write(bytes.Repeat([]byte("\x12\x00"), 8<<20))) // each is an empty sample
	testkit.Must(0, packer.Close())
	files := map[string][]byte{
		"to over 64 times its size, as no": indexWith("code.json",
			replacing(`"Functions":[`, `"Functions":[`+strings.Repeat("{},", 4<<20))),
		"over 2 items for each packed byte": indexWith("processes/0.json", replacing("[", "["+strings.Repeat("0,", 500_000))),
		"more than 8192 steps deep":         indexWith("contexts", func([]byte) []byte { return chainOfContexts(100_000) }),
		"has 4000000000 PEs":                indexWith("run.json", replacing(`"PEs":2`, `"PEs":4000000000`)),
		"has 301 counters": indexWith("run.json",
			replacing(`"Counters":[`, `"Counters":[`+strings.Repeat(`"a",`, 300))),
		"unpack it with gunzip":      samples.Bytes(),
		"stand for 400000000 frames": profileOf(20_000, 20_000),
	}
	testkit.CapMemory(t, littleMemory)
	for want, content := range files {
		if _, err := open(t, save(filepath.Join(t.TempDir(), "file"), content)); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%d bytes gave %v, not %q", len(content), err, want)
		}
	}
}

func TestWhatPatWritesIsNoBomb(t *testing.T) {
	e := testkit.Must(open(t, version1+"sampled.ap2"))
	e.Processes[0].Threads = make([]experiment.Thread, 50_000)
	e.Labels = append(e.Labels, strings.Repeat(",", 100_000))
	if e, err := open(t, save(filepath.Join(t.TempDir(), "alike.ap2"), pack(e))); err != nil ||
		len(e.Processes[0].Threads) != 50_000 {
		t.Error(err)
	}
}

func TestAVastJobOfOneRawFile(t *testing.T) {
	w := xf.NewWriter(xf.Header{PECount: experiment.MaxPEs, IntervalNs: 1e7, Ending: xf.Exited})
	w.Text(xf.TextSetting, "PAT_RT_EXPFILE_PES="+strings.Repeat("0-999999999,", 10_000))
	w.Node(w.Thread(xf.ThreadRecord{}), 0, xf.KindRoot, 0, 0, 5)
	testkit.CapMemory(t, littleMemory)
	e := testkit.Must(open(t, saveRun(t, w)))
	if note := e.Notes[0].Text; !strings.HasPrefix(note, "16777215 of the 16777216 ranks") ||
		!strings.Contains(note, "Only the first") {
		t.Errorf("the note is %q", note)
	}
	for view := range views {
		use(t, e, uint8(view))
	}
}

func TestAStackOfAnyDepthKeepsItsInnermostFrame(t *testing.T) {
	w := xf.NewWriter(xf.Header{PECount: 1, IntervalNs: 1e7, Ending: xf.Exited})
	thread := w.Thread(xf.ThreadRecord{})
	node := w.Node(thread, 0, xf.KindRoot, 0, 0, 0)
	for range 5 * experiment.MaxDepth / 2 {
		node = w.Node(thread, node, xf.KindFrame, 0x10, 0, 0)
	}
	w.Node(thread, node, xf.KindFrame, 0x20, 0, 7)
	paths := map[string]string{
		"[unknown]+0x20 7": saveRun(t, w), "f 1": save(filepath.Join(t.TempDir(), "deep.pb.gz"), profileOf(100_000, 1)),
	}
	testkit.CapMemory(t, littleMemory)
	for want, path := range paths {
		e := testkit.Must(open(t, path))
		if folded := testkit.Must(report(e, reports.Options{Format: "folded"})); !strings.HasSuffix(folded, ";"+want+"\n") ||
			!slices.Contains(e.Labels, experiment.CutTooDeep) {
			t.Errorf("the stack is %.80s...%s", folded, folded[max(len(folded)-80, 0):])
		}
		testkit.Must(report(e, reports.Options{}))
	}
}

func TestOptionFilesCostNoMoreThanTheirLength(t *testing.T) {
	t.Chdir(t.TempDir())
	save("self", []byte(strings.Repeat("-t self\n", 2000)))
	save("open", []byte(strings.Repeat("(<,", 1<<20)))
	testkit.CapMemory(t, littleMemory)
	if _, err := commands.ParseBuild([]string{"-O", "self", "app"}); err == nil ||
		!strings.Contains(err.Error(), "more than 256 times") {
		t.Errorf("got %v", err)
	}
	if r, err := commands.ParseBuild([]string{"-t", "open", "app"}); err != nil || len(r.Targets.Functions) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestFilesOfALaterRelease(t *testing.T) {
	raw := testkit.Must(os.ReadFile(version1 + "traced/xf-files/pe.0.xf"))
	raw[len(xf.Magic)] = 9
	for name, content := range map[string][]byte{
		"pe.0.xf": raw, "later.ap2": indexWith("format.json", replacing(`"Version":1`, `"Version":9`)),
	} {
		if _, err := open(t, save(filepath.Join(t.TempDir(), name), content)); err == nil ||
			!strings.Contains(err.Error(), "written by a newer Pat") || !strings.Contains(err.Error(), "version 9") {
			t.Errorf("%s: %v", name, err)
		}
	}

	w := xf.NewWriter(xf.Header{PECount: 1, IntervalNs: 1e7, Ending: xf.Exited, Losses: [16]uint64{15: 3}})
	w.Text(99, "a later text")
	thread := w.Thread(xf.ThreadRecord{})
	later := w.Node(thread, w.Node(thread, 0, xf.KindRoot, 0, 0, 0), 99, 1, 2, 3, 4)
	w.Node(thread, later, xf.KindFrame, 0x10, 0, 5, 6)
	e := testkit.Must(open(t, saveRun(t, w)))
	e.Blocks = append(e.Blocks, experiment.MemoryBlock{{Values: []experiment.Value{{Amount: 9, Metric: 999}, {Amount: 2}}}})
	e = testkit.Must(open(t, save(filepath.Join(t.TempDir(), "metric.ap2"), pack(e))))
	if got := totals(e); got["samples"] != 7 || got["[unknown]+0x10 samples"] != 5 || got[""] != 0 || len(e.Notes) > 0 ||
		len(e.Processes[0].Losses) != 1 {
		t.Errorf("got %v, %v and %v", got, e.Notes, e.Processes[0].Losses)
	}
}

// Each number in an index's JSON is made extreme, everywhere at once. The views take turns.
func TestEveryFieldAtItsExtremes(t *testing.T) {
	testkit.CapMemory(t, littleMemory)
	turn := 0
	for _, name := range []string{"traced.ap2", "sampled.ap2"} {
		original := unzip(testkit.Must(os.ReadFile(version1 + name)))
		for i, m := range original {
			fields := map[string]bool{}
			for _, match := range regexp.MustCompile(`("\w+":)-?\d+`).FindAllSubmatch(m.content, -1) {
				fields[string(match[1])] = true
			}
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				for _, value := range []string{"0", "-9000000000000000000", "2000000000", "9223372036854775807"} {
					members := slices.Clone(original)
					members[i].content = regexp.MustCompile(field+`-?\d+`).ReplaceAll(m.content, []byte(field+value))
					archive := rezip(members, zip.Store)
					if e, err := ap2.Read(bytes.NewReader(archive), int64(len(archive)), name); err == nil {
						e.SplitWaits()
						turn++
						use(t, e, uint8(turn%len(views)))
					}
				}
			}
		}
	}
}
