package rewrite_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pat/internal/testkit"
	"pat/rewrite"
)

// soundFiles returns programs of each layout: plain, traced, and traced with no trailer.
func soundFiles(w workshop) (files [][]byte) {
	testkit.Need(w, "ld.lld", "llvm-strip")
	w.run("g++", w.object, "-o", "app")
	w.run("g++", "-fuse-ld=lld", "-no-pie", w.object, "-o", "fixed")
	w.instrument("app", "traced", true)
	w.run("llvm-strip", "--strip-sections", "app", "-o", "bare")
	w.run("llvm-strip", "traced", "-o", "stripped")
	for _, name := range []string{"app", "fixed", "traced", "bare", "stripped"} {
		files = append(files, w.read(name))
	}
	return files
}

// editSize is that of an offset of two bytes, and the byte to put there.
const editSize = 3

// checkDamage takes a damaged file through every step. Any may fail, but what was instrumented must give back its input.
func checkDamage(w workshop, sound, edits []byte) (isRefused bool) {
	data := bytes.Clone(sound)
	for edit := range slices.Chunk(edits[:len(edits)/editSize*editSize], editSize) {
		data[int(binary.LittleEndian.Uint16(edit))%len(data)] = edit[2]
	}
	w.write("damaged", data)
	restore := func(input string) error {
		program, err := rewrite.Open(w.path(input))
		if err == nil {
			defer program.Close()
			_, err = program.Restore(w.path("restored"))
		}
		return err
	}
	wasPlain := restore("damaged") != nil
	if w.try("damaged", "out", true) != nil {
		return true
	}
	if restore("out") == nil && wasPlain && !bytes.Equal(w.read("restored"), data) {
		w.Error("the restored file is not the input")
	}
	return false
}

// someEdits falls within the parts of a file that mean something, which are a small share of it.
func someEdits(random *rand.Rand, sound []byte) (edits []byte) {
	file, _ := elf.NewFile(bytes.NewReader(sound))
	places := [][2]uint64{{0, 64}, {64, 56 * uint64(len(file.Progs))}, {binary.LittleEndian.Uint64(sound[40:]), 2000}}
	for _, segment := range file.Progs {
		places = append(places, [2]uint64{segment.Off, segment.Filesz + 1})
	}
	for range 1 + random.IntN(4) {
		place := places[random.IntN([]int{3, len(places)}[random.IntN(2)])]
		edits = append(binary.LittleEndian.AppendUint16(edits, uint16(place[0]+random.Uint64N(place[1]))), byte(random.Uint32()))
	}
	return edits
}

func TestDamageGivesErrorsNotPanics(t *testing.T) {
	testkit.Slow(t, "it rewrites 200 files, and the seeds of FuzzDamage are of the same kind")
	w := newWorkshop(t)
	files, random, refused := soundFiles(w), rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 200
	for round := range rounds {
		if sound := files[round%len(files)]; checkDamage(w, sound, someEdits(random, sound)) {
			refused++
		}
	}
	if refused < rounds*4/10 || refused > rounds*3/4 {
		t.Errorf("%d of %d damaged files were refused", refused, rounds)
	}
}

func FuzzDamage(f *testing.F) {
	w := newWorkshop(f)
	files, random := soundFiles(w), rand.New(rand.NewPCG(3, 4))
	for i := range 10 * len(files) {
		f.Add(uint8(i), someEdits(random, files[i%len(files)]))
	}
	f.Fuzz(func(t *testing.T, file uint8, edits []byte) {
		checkDamage(w.in(t), files[int(file)%len(files)], edits)
	})
}

func TestHugeClaimsAreRefused(t *testing.T) {
	w := newWorkshop(t)
	w.run("g++", w.object, "-o", "app")
	sound := w.read("app")
	file, _ := elf.NewFile(bytes.NewReader(sound))
	le, end := binary.LittleEndian, uint64(len(sound))
	const sectionsAt, segmentCountAt, sectionCountAt, offsetAt, sizeAt = 40, 56, 60, 24, 32
	section := func(data []byte, name string) []byte {
		return data[le.Uint64(data[sectionsAt:])+64*uint64(slices.Index(file.Sections, file.Section(name))):]
	}
	// replace gives a section new content, at the end of the file.
	replace := func(data []byte, name string, content []byte) []byte {
		le.PutUint64(section(data, name)[offsetAt:], uint64(len(data)))
		le.PutUint64(section(data, name)[sizeAt:], uint64(len(content)))
		return append(data, content...)
	}
	endless := append(bytes.Repeat([]byte("x"), 1<<20), 0)
	testkit.CapMemory(t, 512<<20)
	for want, damage := range map[string]func(data []byte) []byte{
		"program headers": func(data []byte) []byte { le.PutUint16(data[segmentCountAt:], 0xffff); return data },
		"65279 sections":  func(data []byte) []byte { le.PutUint16(data[sectionCountAt:], 0); return data },
		"past its end":    func(data []byte) []byte { le.PutUint64(section(data, ".symtab")[sizeAt:], 1<<40); return data },
		"section names":   func(data []byte) []byte { return replace(data, ".shstrtab", endless) },
		"names of its symbols": func(data []byte) []byte {
			return replace(replace(data, ".strtab", endless), ".symtab", make([]byte, 50_000*elf.Sym64Size))
		},
		"dynamic entries": func(data []byte) []byte {
			header := data[64+56*slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC }):]
			le.PutUint64(header[8:], end)
			le.PutUint64(header[sizeAt:], uint64(len(endless)))
			return append(data, endless...)
		},
	} {
		w.write("huge", damage(bytes.Clone(sound)))
		if err := w.try("huge", "out", true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %q, got %v", want, err)
		}
	}
}
