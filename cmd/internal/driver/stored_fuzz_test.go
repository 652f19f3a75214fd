package driver_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pat/cmd/internal/commands"
	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/experiment/pprof"
	"pat/internal/testkit"
	"pat/reports/apa"
	"pat/reports/jobs"
)

// Changed bytes seldom get past a checksum or the syntax of JSON. So most targets here change the numbers in a
// real file, and choose a view to take of whatever still opens. To fuzz one: go test -run NONE -fuzz FuzzIndex

const memoryCap = 512 << 20

// edit gives a new value to one of a file's numbers.
type edit struct {
	place uint16
	how   uint8
	value int8
}

func editsOf(data []byte) (edits []edit) {
	for ; len(data) >= 4 && len(edits) < 32; data = data[4:] {
		edits = append(edits, edit{binary.LittleEndian.Uint16(data), data[2], int8(data[3])})
	}
	return edits
}

// apply makes a number small, near what it was, near a power of two, or equal to a neighbour.
func (e edit) apply(numbers []int64) {
	at := int(e.place) % len(numbers)
	switch value := int64(e.value); e.how / 64 {
	case 0:
		numbers[at] = value
	case 1:
		numbers[at] += value / 16
	case 2:
		numbers[at] = 1<<(e.how%64) + value/64
	case 3:
		numbers[at] = numbers[(at+int(uint8(e.value)))%len(numbers)]
	}
}

// addSeeds gives each view of each file some edits, which the test suite runs.
func addSeeds(f *testing.F, files int) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 4 * len(views) {
		edits := make([]byte, 4*(1+i%3))
		_, _ = random.Read(edits)
		f.Add(uint8(i%files), uint8(i%len(views)), edits)
	}
}

// use may fail, but must return.
func use(t *testing.T, e *experiment.Experiment, view uint8) {
	options := views[int(view)%len(views)]
	if page, err := report(e, options); err == nil && (options.Format == "json" || options.Format == "trace") &&
		!json.Valid([]byte(page)) {
		t.Errorf("this is not JSON: %s", page)
	}
	if plan, err := apa.Choose(e, apa.DefaultSettings()); err == nil {
		testkit.Must(0, plan.Write(io.Discard))
	}
}

func FuzzRawFile(f *testing.F) {
	whole, folder := testkit.Must(os.ReadFile(version1+"traced/xf-files/pe.0.xf")), f.TempDir()
	// The program and its libraries are not to be read, which is slow.
	whole = []byte(strings.NewReplacer("/lib/", "/not/", "/lib64/", "/not64/", "linux-vdso", "/inux-vdso").Replace(string(whole)))
	var places []int
	var original []int64
	for at := 0; at < len(whole); at += 8 {
		if word := int64(binary.LittleEndian.Uint64(whole[at:])); word != 0 || at < 512 {
			places, original = append(places, at), append(original, word)
		}
	}
	addSeeds(f, 3)
	testkit.CapMemory(f, memoryCap)
	f.Fuzz(func(t *testing.T, half, view uint8, edits []byte) {
		words, raw := slices.Clone(original), slices.Clone(whole)
		for _, e := range editsOf(edits) {
			e.apply(words)
		}
		for i, at := range places {
			if word := binary.LittleEndian.AppendUint64(nil, uint64(words[i])); half%3 == 0 {
				copy(raw[at:], word)
			} else if words[i] != original[i] { // many fields take half a word
				copy(raw[at+4*int(half%3-1):], word[:4])
			}
		}
		e, err := open(t, save(filepath.Join(folder, "pe.0.xf"), raw))
		if err == nil {
			use(t, e, view)
		} else if strings.Contains(err.Error(), "not valid") || strings.Contains(err.Error(), "is damaged: ") &&
			!strings.Contains(err.Error(), "its header") {
			t.Errorf("conversion made what cannot be read: %v", err)
		}
	})
}

type member struct {
	name    string
	content []byte
}

func unzip(archive []byte) (members []member) {
	for _, file := range testkit.Must(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))).File {
		members = append(members, member{file.Name, testkit.Must(io.ReadAll(testkit.Must(file.Open())))})
	}
	return members
}

func rezip(members []member, method uint16) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, m := range members {
		testkit.Must(testkit.Must(w.CreateHeader(&zip.FileHeader{Name: m.name, Method: method})).Write(m.content))
	}
	testkit.Must(0, w.Close())
	return archive.Bytes()
}

var jsonNumber = regexp.MustCompile(`:-?\d+[,}]`)

func editJSON(content, edits []byte) []byte {
	var numbers []int64
	for _, match := range jsonNumber.FindAll(content, -1) {
		number, _ := strconv.ParseInt(string(match[1:len(match)-1]), 10, 64)
		numbers = append(numbers, number)
	}
	for _, e := range editsOf(edits) {
		e.apply(numbers)
	}
	return jsonNumber.ReplaceAllFunc(content, func(match []byte) []byte {
		defer func() { numbers = numbers[1:] }()
		return append(strconv.AppendInt([]byte(":"), numbers[0], 10), match[len(match)-1])
	})
}

func editVarints(content, edits []byte) (edited []byte) {
	var numbers []int64
	for reader := bytes.NewReader(content); reader.Len() > 0; {
		numbers = append(numbers, testkit.Must(binary.ReadVarint(reader)))
	}
	for _, e := range editsOf(edits) {
		e.apply(numbers)
	}
	for _, number := range numbers {
		edited = binary.AppendVarint(edited, number)
	}
	return edited
}

func FuzzIndex(f *testing.F) {
	runs := [][]member{unzip(testkit.Must(os.ReadFile(version1 + "traced.ap2"))), unzip(testkit.Must(os.ReadFile(version1 + "sampled.ap2")))}
	addSeeds(f, 2*len(runs[0]))
	testkit.CapMemory(f, memoryCap)
	f.Fuzz(func(t *testing.T, choice, view uint8, edits []byte) {
		members := slices.Clone(runs[choice%2])
		if m := &members[int(choice/2)%len(members)]; strings.HasSuffix(m.name, ".json") {
			m.content = editJSON(m.content, edits)
		} else {
			m.content = editVarints(m.content, edits)
		}
		archive := rezip(members, zip.Store)
		if e, err := ap2.Read(bytes.NewReader(archive), int64(len(archive)), "index.ap2"); err == nil {
			e.SplitWaits()
			use(t, e, view)
		}
	})
}

func FuzzProfile(f *testing.F) {
	for i, name := range []string{"traced.ap2", "sampled.ap2"} {
		var packed bytes.Buffer
		testkit.Must(0, pprof.Write(&packed, testkit.Must(open(f, version1+name)), pprof.WriteOptions{Labels: true}))
		f.Add(uint8(i), packed.Bytes())
		for view := range views {
			f.Add(uint8(view), gunzip(packed.Bytes()))
		}
	}
	f.Add(uint8(0), []byte("--- contentionz 1 ---\ncycles/second = 1000\n10 1 @ 0x10 0x20\n"))
	folder := f.TempDir()
	testkit.CapMemory(f, memoryCap)
	f.Fuzz(func(t *testing.T, view uint8, profile []byte) {
		if e, err := pprof.Read(save(filepath.Join(folder, "profile.pb"), profile), pprof.ReadOptions{}); err == nil {
			use(t, e, view)
		}
	})
}

func FuzzBuildOptions(f *testing.F) {
	f.Add(testkit.Must(os.ReadFile(version1+"build-options.apa")), []byte("relax\n/a{1,2}/, !b # c\nf(int, g<1, 2>)\n"))
	f.Add([]byte("\ufeff-t names\r\n-O options\r\n-Drtenv=PAT_RT_CALLSTACK=3 -g 'mpi,io'\r\n-U my app\r\n"),
		[]byte("\xff\xfea\x00"))
	f.Setenv("PAT_BUILD_OPTIONS", "")
	folder := f.TempDir()
	testkit.CapMemory(f, memoryCap)
	f.Fuzz(func(t *testing.T, options, names []byte) {
		t.Chdir(folder)
		save("options", options)
		save("names", names)
		if r, err := commands.ParseBuild([]string{"-O", "options", "-t", "names", "app"}); err == nil && r.Program != "app" {
			t.Errorf("a file has outranked the command line, with %q", r.Program)
		}
	})
}

func answer(t *testing.T, log, format string, request jobs.Request) string {
	query := testkit.Must(jobs.NewQuery(request, time.Now()))
	var page strings.Builder
	testkit.Must(0, jobs.Formats[format](testkit.Must(query.Answer(t.Context(), log)), &page))
	return page.String()
}

func FuzzJobRecord(f *testing.F) {
	record, log := testkit.Must(os.ReadFile(version1+"log/step.json")), f.TempDir()
	f.Add(record)
	for _, value := range []string{"0", "-1", "1e-320", "1e300", "67108864"} {
		for _, field := range []string{"elapsed", "cores", "memory_mib", "work", "mpi", "read_mib", "compute"} {
			f.Add(regexp.MustCompile(`("`+field+`":)[\d.]+`).ReplaceAll(record, []byte("${1}"+value)))
		}
	}
	f.Setenv("PATH", "") // so that no one is asked for users' names
	save(filepath.Join(log, "sound.json"), record)
	testkit.CapMemory(f, memoryCap)
	f.Fuzz(func(t *testing.T, record []byte) {
		save(filepath.Join(log, "changed.json"), record)
		answer(t, log, "html", jobs.Request{})
		for _, request := range []jobs.Request{{}, {List: true}} {
			if page := answer(t, log, "json", request); !json.Valid([]byte(page)) || !strings.Contains(page, `"ring"`) {
				t.Errorf("one record has spoilt the report: %s", page)
			}
		}
	})
}
