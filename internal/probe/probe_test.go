package probe

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"path/filepath"

	"pgregory.net/rapid"

	"pat/internal/testkit"
)

func TestLayoutIsTheRuntimes(t *testing.T) {
	descriptor := func(field string) string { return "offsetof(struct probe_descriptor, " + field + ")" }
	loop := func(field string) string { return "offsetof(struct xf_loop_slot, " + field + ")" }
	source := strings.Builder{}
	source.WriteString("#include \"trace/probe.h\"\n#include \"store/xf_slots.h\"\n#include \"entry/attachment.h\"\n#include \"base/notes.h\"\n")
	for expression, value := range map[string]any{
		descriptor("plan"): DescriptorPlan, descriptor("function_count"): DescriptorFunctionCount,
		descriptor("loop_count"): DescriptorLoopCount, descriptor("slots_offset"): DescriptorSlotsOffset,
		descriptor("limit_offset"): DescriptorLimitOffset, descriptor("enter"): DescriptorEnter,
		descriptor("leave"): DescriptorLeave, descriptor("request"): DescriptorRequest,
		"sizeof(struct probe_descriptor)": DescriptorSwitches, descriptor("switch_count"): DescriptorSwitchCount,
		"sizeof(struct probe_switch)": binary.Size(Switch{}), "sizeof(struct probe_patch)": binary.Size(Patch{}),
		"PROBE_WEIGHT_UNIT": WeightUnit, descriptor("log_offset"): DescriptorLogOffset, descriptor("from_copies"): DescriptorDoors,
		"sizeof(struct probe_door)": binary.Size(Door{}), "PROBE_LOG_SIZE": LogSize,
		descriptor("pace"): DescriptorPace, "LOCAL_TRIPS_LEFT - LOCAL_LOG": LogTripsLeft,

		loop("hits"): LoopHits, loop("frame"): LoopFrame, loop("start"): LoopStart, loop("progress"): LoopProgress,
		loop("trips"): LoopTrips, loop("most"): LoopMost, loop("not_least"): LoopNotLeast, loop("node"): LoopNode,
		"sizeof(struct xf_loop_slot)": LoopSlotSize, "sizeof(xf_count)": FunctionSlotSize,

		"sizeof(struct planned_library)": binary.Size(libraryHeader{}), "sizeof(struct attachment)": binary.Size(attachmentHeader{}),
		"sizeof(struct attached_copy)": binary.Size(Copy{}), "sizeof(struct attached_jump)": binary.Size(Jump{}),
		"sizeof(struct attached_fixup)": binary.Size(Fixup{}), "FIXUP_TO_LIBRARY_32": ToLibrary32,
		"FIXUP_FROM_LIBRARY_32": FromLibrary32, "FIXUP_FROM_LIBRARY_64": FromLibrary64, "FIXUP_TO_LIBRARY_PAGE": ToLibraryPage,
		"NOTE_SETTINGS": noteSettings, "NOTE_MANIFEST": noteManifest, "NOTE_LIBRARY": noteLibrary, "NOTE_ATTACHMENT": noteAttachment,

		"PROBE_COUNT": EventCount, "PROBE_CALL": EventCall, "PROBE_LOOP_ENTRY": EventLoopEntry,
		"PROBE_LOOP_EXIT": EventLoopExit, "PROBE_RESYNC": EventResync, "PROBE_EVENT_BITS": EventBits,
		"PROBE_UNBOUND_OFFSET": UnboundOffset, "PROBE_ENTRY_DEPTH": EntryDepth, fmt.Sprintf("__builtin_strcmp(PROBE_MAGIC, %q)", Magic): 0,
	} {
		fmt.Fprintf(&source, "_Static_assert(%s == %d, \"layout.go differs\");\n", expression, value)
	}
	path := filepath.Join(t.TempDir(), "layout.c")
	if err := os.WriteFile(path, []byte(source.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, "../../sampler/runtime", "gcc", "-fsyntax-only", "-D_GNU_SOURCE", "-I.", "-Icpu/x86", path)
}

func TestOriginal(t *testing.T) {
	spans := Spans{{New: 100, Old: 10, Probe: true}, {New: 120, Old: 10}, {New: 130}}
	for address, want := range map[uint64]Span{
		99: {Old: 99}, 100: {Old: 10, Probe: true}, 119: {Old: 10, Probe: true}, 120: {Old: 10}, 129: {Old: 19}, 130: {Old: 130},
	} {
		if old, inProbe := spans.Original(address); old != want.Old || inProbe != want.Probe {
			t.Errorf("%d stands for %d, in a probe: %v; want %+v", address, old, inProbe, want)
		}
	}
}

func TestSampleAtStartOfProbe(t *testing.T) {
	spans := Spans{{New: 90, Probe: true}, {New: 100, Old: 10}, {New: 120, Old: 30, Probe: true}, {New: 130}}
	for address, want := range map[uint64]bool{90: true, 119: false, 120: false, 121: true, 130: false} {
		if _, inProbe := spans.Sampled(address); inProbe != want {
			t.Errorf("a sample at %d is in a probe: %v; want %v", address, inProbe, want)
		}
	}
}

func TestMapSurvivesPacking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans Spans
		next := uint64(0)
		for _, size := range rapid.SliceOf(rapid.Uint64Max(1<<40)).Draw(t, "sizes") {
			next += size
			spans = append(spans, Span{next, rapid.Uint64().Draw(t, "old"), rapid.Bool().Draw(t, "probe")})
		}
		packed := spans.Pack()
		if again, err := packed.Unpack(); err != nil || !slices.Equal(again, spans) {
			t.Fatalf("got %v, %v", again, err)
		}
		if _, err := append(packed, 0x80).Unpack(); err == nil {
			t.Fatal("a map that is cut short was accepted")
		}
	})
}

// Programs that the first release instrumented hold these very bytes. Never write the fixture again.
func TestReadsTheNotesOfTheFirstRelease(t *testing.T) {
	want := &Manifest{
		Original: "/home/app", Plan: 3, Tracing: true, Settings: []string{"PAT_RT_EXPERIMENT=trace"},
		Libraries: []Library{{Original: "/lib/libown.so", Copy: "/home/app+pat.lib/libown.so", Plan: 5}},
		Refusals:  []Refusal{{"/home/app", "f.LOOP.1", 0x1010, true, "why"}},
		Sites:     []Site{{Address: 0x1000, Loop: true, Body: true, Counted: true, Stride: 8}},
		Map:       Spans{{0x9000, 0x1000, true}, {0x9020, 0, false}}.Pack(),
		Undo: Undo{Bytes: []Bytes{{0x1000, []byte{1, 2}}}, Strings: []String{{elf.DT_RUNPATH, "$ORIGIN", "/home"}},
			FrameHeader: 0x2000, FrameHeaderSize: 44, Origin: "/home"},
	}
	notes, err := os.ReadFile("testdata/notes-1")
	if err != nil {
		t.Fatal(err)
	}
	header := elf.Header64{Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian, elf.Prog64{Type: uint32(elf.PT_NOTE), Off: 120, Filesz: uint64(len(notes))})
	data = append(data, notes...)
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ManifestOf(file); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	const firstType = 120 + 8
	data[firstType] = noteAttachment + 1
	if _, err := ManifestOf(file); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a note of an unknown type gives %v", err)
	}
}

func TestLayoutIsThatOfTheFirstRelease(t *testing.T) {
	layout := fmt.Sprintln(Magic, DescriptorPlan, DescriptorFunctionCount, DescriptorLoopCount, DescriptorSlotsOffset,
		DescriptorLimitOffset, DescriptorEnter, DescriptorLeave, DescriptorRequest, DescriptorSize,
		LoopHits, LoopFrame, LoopStart, LoopProgress, LoopTrips, LoopMost, LoopNotLeast, LoopNode, LoopSlotSize, FunctionSlotSize,
		EventCount, EventCall, EventLoopEntry, EventLoopExit, EventResync, EventBits, EntryDepth)
	if layout != "Pat.prb1 8 16 20 24 32 40 48 56 72 0 8 16 24 32 40 48 56 64 8 0 1 2 3 4 3 144\n" {
		t.Error("programs that are already instrumented would break: change Magic and the runtime's ABI folder too")
	}
}
