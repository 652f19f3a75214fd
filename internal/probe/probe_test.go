package probe

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pat/internal/testkit"
)

func TestLayoutIsTheRuntimes(t *testing.T) {
	descriptor := func(field string) string { return "offsetof(struct probe_descriptor, " + field + ")" }
	loop := func(field string) string { return "offsetof(struct xf_loop_slot, " + field + ")" }
	source := strings.Builder{}
	source.WriteString("#include \"probe.h\"\n#include \"xf_slots.h\"\n")
	for expression, value := range map[string]any{
		descriptor("plan"): DescriptorPlan, descriptor("function_count"): DescriptorFunctionCount,
		descriptor("loop_count"): DescriptorLoopCount, descriptor("slots_offset"): DescriptorSlotsOffset,
		descriptor("limit_offset"): DescriptorLimitOffset, descriptor("enter"): DescriptorEnter,
		descriptor("leave"): DescriptorLeave, descriptor("request"): DescriptorRequest,
		"sizeof(struct probe_descriptor)": DescriptorSize,

		loop("hits"): LoopHits, loop("frame"): LoopFrame, loop("start"): LoopStart, loop("progress"): LoopProgress,
		loop("trips"): LoopTrips, loop("most"): LoopMost, loop("not_least"): LoopNotLeast, loop("node"): LoopNode,
		"sizeof(struct xf_loop_slot)": LoopSlotSize, "sizeof(xf_count)": FunctionSlotSize,

		"PROBE_COUNT": EventCount, "PROBE_CALL": EventCall, "PROBE_LOOP_ENTRY": EventLoopEntry,
		"PROBE_LOOP_EXIT": EventLoopExit, "PROBE_RESYNC": EventResync, "PROBE_EVENT_BITS": EventBits,
		"PROBE_ENTRY_DEPTH": EntryDepth, fmt.Sprintf("__builtin_strcmp(PROBE_MAGIC, %q)", Magic): 0,
	} {
		fmt.Fprintf(&source, "_Static_assert(%s == %d, \"layout.go differs\");\n", expression, value)
	}
	path := filepath.Join(t.TempDir(), "layout.c")
	if err := os.WriteFile(path, []byte(source.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, "../../sampler/runtime", "gcc", "-fsyntax-only", "-D_GNU_SOURCE", "-I.", path)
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
