package object

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

// editSize is that of an offset of two bytes, and the byte to put there.
const editSize = 3

func soundFile(t testing.TB) []byte {
	sound, err := os.ReadFile(compileNames(t, "gcc -O2 -g -Wl,-z,noseparate-code one.c three.c -Dtwo=three"))
	if err != nil {
		t.Fatal(err)
	}
	return sound
}

func someEdits(random *rand.Rand) (edits []byte) {
	for range 8 * editSize {
		edits = append(edits, byte(random.Uint32()))
	}
	return edits
}

// askEverything puts the questions of a conversion to a damaged file. It returns nil when the file is refused.
func askEverything(sound, edits []byte) *File {
	data := slices.Clone(sound)
	for edit := range slices.Chunk(edits[:len(edits)/editSize*editSize], editSize) {
		data[int(binary.LittleEndian.Uint16(edit))%len(data)] = edit[2]
	}
	f, err := FromBytes("app", data)
	if err != nil {
		return nil
	}
	f.BuildID()
	f.Find("Helper")
	for _, fn := range f.Functions() {
		f.FunctionAt(fn.Address - 40)
		f.rawSymbols()[0].at(fn.Address) // Glance would hide a panic
		f.FullName(fn)
		f.Source(fn.Address + Addr(fn.Size()/2))
		f.Declaration(fn)
		f.Loops(fn)
	}
	return f
}

func TestDamagedFilesGiveErrorsOrAnswers(t *testing.T) {
	sound, random := soundFile(t), rand.New(rand.NewPCG(1, 2))
	refused, reported := 0, 0
	for range 600 {
		if f := askEverything(sound, someEdits(random)); f == nil {
			refused++
		} else if f.DebugProblem() != nil {
			reported++
		}
	}
	if refused == 0 || reported == 0 {
		t.Errorf("%d files were refused and %d had their damage reported", refused, reported)
	}
}

func FuzzFile(f *testing.F) {
	sound, random := soundFile(f), rand.New(rand.NewPCG(3, 4))
	for range 10 {
		f.Add(someEdits(random))
	}
	f.Fuzz(func(_ *testing.T, edits []byte) { askEverything(sound, edits) })
}
