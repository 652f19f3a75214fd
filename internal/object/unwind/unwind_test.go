package unwind

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pat/internal/testkit"
)

func library(t testing.TB, name string) string {
	return strings.TrimSpace(testkit.Run(t, "", "g++", "-print-file-name="+name))
}

func section(t testing.TB, path, name string) ([]byte, Addr) {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	data, err := file.Section(name).Data()
	if err != nil {
		t.Fatal(err)
	}
	return data, Addr(file.Section(name).Addr)
}

var registerNames = strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra")

// show writes one column of a row as readelf does.
func show(row Row, column string) string {
	if column == "CFA" && row.CFA.Expression != nil {
		return "exp"
	} else if column == "CFA" {
		return fmt.Sprintf("%s%+d", registerNames[row.CFA.Register], row.CFA.Offset)
	}
	rule := row.Rule(Register(slices.Index(registerNames, column)))
	return map[RuleKind]string{Unspecified: "u", Undefined: "u", SameValue: "s", Expression: "exp", ValExpression: "vexp",
		Offset: fmt.Sprintf("c%+d", rule.Offset), ValOffset: fmt.Sprintf("v%+d", rule.Offset),
		InRegister: fmt.Sprintf("r%d", rule.Other)}[rule.Kind]
}

func TestAgreesWithReadelf(t *testing.T) {
	for _, path := range []string{library(t, "libc.so.6"), library(t, "libstdc++.so.6")} {
		table, err := Parse(section(t, path, ".eh_frame"))
		if err != nil {
			t.Fatal(err)
		}
		records, compared := 0, 0
		listing := testkit.Run(t, "", "readelf", "--debug-dump=frames-interp", "--debug-dump=no-follow-links", path)
		for record := range strings.SplitSeq(listing, "\n\n") {
			var start, end uint64
			_, bounds, _ := strings.Cut(record, " pc=")
			if _, err := fmt.Sscanf(bounds, "%x..%x", &start, &end); err != nil || start == end {
				continue
			}
			records++
			i := table.Find(Addr(start))
			if i < 0 || table[i].Start != Addr(start) || table[i].End != Addr(end) {
				t.Fatalf("%s: no FDE for %#x to %#x", path, start, end)
			}
			compared += compareRows(t, &table[i], strings.Split(strings.TrimSpace(record), "\n")[1:])
		}
		if records != len(table) || compared < 10000 {
			t.Errorf("%s: %d FDEs against readelf's %d, in %d rows", path, len(table), records, compared)
		}
	}
}

func compareRows(t *testing.T, fde *FDE, lines []string) (compared int) {
	for n := 1; n < len(lines); n++ {
		cells := slices.DeleteFunc(strings.Fields(lines[n]), func(cell string) bool { return cell[0] == '(' })
		address, _ := strconv.ParseUint(cells[0], 16, 64)
		if Addr(address) >= fde.End || n+1 < len(lines) && strings.HasPrefix(lines[n+1], cells[0]) {
			continue // a row that covers nothing
		}
		row, err := fde.RowAt(Addr(address))
		for i, column := range strings.Fields(lines[0])[1:] {
			if got := show(row, column); err != nil || got != cells[i+1] || row.Start != Addr(address) {
				t.Fatalf("%#x: %s is %s, not %s (%v)", address, column, got, cells[i+1], err)
			}
		}
		compared++
	}
	return compared
}

// The tables of a real library lie end to end, so their extents check one another.
func TestExtentsOfRealLSDAs(t *testing.T) {
	path := library(t, "libstdc++.so.6")
	table, _ := Parse(section(t, path, ".eh_frame"))
	data, base := section(t, path, ".gcc_except_table")
	starts := map[Addr]bool{base + Addr(len(data)): true}
	for _, fde := range table {
		starts[fde.LSDA] = true
	}
	abutting := 0
	for _, fde := range table {
		if fde.LSDA == 0 {
			continue
		}
		lsda, err := fde.ParseLSDA(data[fde.LSDA-base:])
		if err != nil || fde.CIE.Personality == 0 {
			t.Fatalf("%v: personality %v, %v", fde.Start, fde.CIE.Personality, err)
		}
		for address := lsda.Address + 1; address < lsda.End; address++ {
			if starts[address] {
				t.Fatalf("the LSDA at %v runs into the one at %v", lsda.Address, address)
			}
		}
		if starts[lsda.End] || starts[(lsda.End+3)&^3] {
			abutting++
		}
	}
	if abutting < len(starts)*9/10 {
		t.Errorf("only %d of %d LSDAs reach the next", abutting, len(starts))
	}
}

var sampleLSDA = slices.Concat(
	[]byte{byte(Omit), byte(PCRelative | SData4), 22, byte(ULEB128), 8},
	[]byte{0, 4, 0, 0, 4, 5, 32, 3},   // two call sites
	[]byte{1, 0, 0x7f, 0x7d},          // catch type 1; the specification at 0, then the action before
	[]byte{0x10, 0, 0, 0, 0, 0, 0, 0}, // types 2 and 1
	[]byte{2, 0},                      // a specification of type 2
	[]byte{0xff, 0xff},                // something else
)

func TestLSDA(t *testing.T) {
	got, err := (&FDE{Start: 100, End: 200, LSDA: 1000}).ParseLSDA(sampleLSDA)
	want := &LSDA{Address: 1000, End: 1027, CallSites: []CallSite{{100, 104, 0, 0}, {104, 109, 132, 3}},
		Actions: []byte{1, 0, 0x7f, 0x7d}, TypeEncoding: PCRelative | SData4,
		Types: []Addr{0, 1033}, TypeBase: 1025, Specs: []byte{2, 0}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func checkFrames(t *testing.T, data []byte) {
	table, _ := Parse(data, 1<<30)
	for _, fde := range table {
		rows, err := fde.Rows()
		if err == nil && (rows[0].Start != fde.Start || rows[len(rows)-1].End != fde.End) {
			t.Errorf("the rows of %v do not cover it", fde.Start)
		}
	}
}

func checkLSDA(t *testing.T, data []byte) {
	if lsda, err := (&FDE{Start: 100, End: 200, LSDA: 1000}).ParseLSDA(data); err == nil && lsda.End > 1000+Addr(len(data)) {
		t.Errorf("it ends at %v, past its data", lsda.End)
	}
}

func someFrames(t testing.TB) []byte {
	data, _ := section(t, library(t, "libstdc++.so.6"), ".eh_frame")
	return data[:1000]
}

func TestDamage(t *testing.T) {
	random, frames := rand.New(rand.NewPCG(1, 2)), someFrames(t)
	damaged := func(data []byte) []byte {
		data = slices.Clone(data)
		for range 3 {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
		return data
	}
	for range 3000 {
		checkFrames(t, damaged(frames))
		checkLSDA(t, damaged(sampleLSDA))
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(someFrames(f))
	f.Fuzz(checkFrames)
}

func FuzzLSDA(f *testing.F) {
	f.Add(sampleLSDA)
	f.Fuzz(checkLSDA)
}

func TestRulesThatHoldAnAddressCannotMove(t *testing.T) {
	fde := FDE{CIE: &CIE{CodeAlign: 1, DataAlign: -8}, Start: 100, End: 200, Instructions: []byte{OpDefCFAOffset, 0x90, 1}}
	if !fde.CanMove() {
		t.Error("an operand was taken for DW_CFA_set_loc")
	}
	if fde.Instructions = append(fde.Instructions, OpSetLoc, 4, 0, 0, 0); fde.CanMove() {
		t.Error("DW_CFA_set_loc went unseen")
	}
}
