package xf

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func briefEntry(pid uint32, elapsedNs uint64) []byte {
	header := Header{Magic: [8]byte([]byte(Magic)), Version: Version, PID: pid, Pages: 1, ElapsedNs: elapsedNs}
	page := bytes.TrimRight(bytesOf(header), "\x00")
	counts, _ := binary.Append(nil, binary.LittleEndian, []uint32{1, uint32(len(page))})
	return slices.Concat([]byte(briefMagic), counts, page)
}

func TestTheLastWholeEntryOfEachChildCounts(t *testing.T) {
	torn := briefEntry(8, 400)
	for name, c := range map[string]struct {
		entries   [][]byte
		want      []uint64
		isDamaged bool
	}{
		"empty":   {},
		"renewed": {[][]byte{briefEntry(7, 100), briefEntry(8, 200), briefEntry(7, 300)}, []uint64{300, 200}, false},
		"torn":    {[][]byte{briefEntry(8, 200), torn[:len(torn)-3], briefEntry(9, 500)}, []uint64{200, 500}, true},
		"cut":     {[][]byte{briefEntry(8, 200), torn[:len(briefMagic)+6]}, []uint64{200}, true},
		"foreign": {[][]byte{[]byte("something else")}, nil, true},
	} {
		path := filepath.Join(t.TempDir(), "brief.xf")
		if err := os.WriteFile(path, slices.Concat(c.entries...), 0o600); err != nil {
			t.Fatal(err)
		}
		brief, err := ReadBrief(path)
		if err != nil {
			t.Fatal(err)
		}
		var got []uint64
		brief.Each(new(Reader), func(f *File) { got = append(got, f.ElapsedNs) })
		if !slices.Equal(got, c.want) || brief.IsDamaged != c.isDamaged {
			t.Errorf("%s: lives of %v, damaged %v; want %v, %v", name, got, brief.IsDamaged, c.want, c.isDamaged)
		}
	}
}
