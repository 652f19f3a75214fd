package xf

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pat/internal/testkit"
)

var wordStart = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)

// The C compiler is asked to agree with every size, offset and constant of the Go side.
func TestLayoutsAgreeWithTheRuntime(t *testing.T) {
	var source strings.Builder
	source.WriteString("#include <stddef.h>\n#include \"store/xf_bursts.h\"\n#include \"store/xf_slots.h\"\n#include \"store/xf_python.h\"\nint main(void) {\n")
	assert := func(expression string, want any) {
		fmt.Fprintf(&source, "_Static_assert((%s) == %d, %q);\n", expression, want, expression)
	}
	for name, value := range map[string]any{
		"header": Header{}, "block": block{}, "text": keyed{}, "module": ModuleRecord{}, "thread": ThreadRecord{},
		"node": nodeRecord{}, "loop_slot": LoopSlot{}, "cost": Cost{}, "slots": SlotsRecord{},
		"window": Window{}, "control_state": ControlState{}, "commands": Commands{}, "loop_baselines": loopBaselines{},
		"interpreter": interpreterRecord{}, "python_code": pythonCodeRecord{},
		"burst": BurstRecord{},
	} {
		layout := reflect.TypeOf(value)
		assert("sizeof(struct xf_"+name+")", layout.Size())
		for field := range layout.Fields() {
			member := strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}${3}_${2}${4}"))
			assert(fmt.Sprintf("offsetof(struct xf_%s, %s)", name, member), field.Offset)
			assert(fmt.Sprintf("sizeof(((struct xf_%s *)0)->%s)", name, member), field.Type.Size())
		}
	}
	for name, value := range map[string]any{
		"offsetof(struct xf_event, name)": sizeOf[keyed](), "offsetof(struct xf_timeline, samples)": sizeOf[keyed](),
		"XF_VERSION": Version, "XF_PAGE": PageSize, "XF_MODULE_SHIFT": moduleShift, "XF_SAMPLES_PER_RECORD": samplesPerRecord,
		"XF_CALLERS": Callers, "XF_THROTTLED": throttled, "XF_COST_SCALE": CostScale, "XF_EXITED": Exited, "XF_CHILD": Child, "XF_TRACED": Traced,
		"XF_WORKER": Worker, "XF_LOSS_NO_SPACE": LossNoSpace, "XF_LOSS_REENTERED": LossReentered,
		"XF_LOSS_TOO_DEEP": LossTooDeep,
		"XF_LOSS_NO_TIMER": LossNoTimer, "XF_LOSS_NO_COUNTERS": LossNoCounters,
		"XF_LOSS_DATA_LIMIT": LossDataLimit, "XF_CUT_DATA_LIMIT": CutDataLimit, "XF_COPIED": Copied, "XF_WHOLE": Whole,
		"XF_HIT_UNCOUNTED": hitUncounted,
		"XF_RECORDING":     Recording, "XF_PAUSED": Paused, "XF_STOPPED": Stopped, "XF_CANCELLED": Cancelled,
		"XF_CONTROLS": controls,
		"XF_TEXT":     typeText, "XF_MODULE": typeModule, "XF_THREAD": typeThread, "XF_TIMELINE": typeTimeline, "XF_NODE": typeNode,
		"XF_SLOTS": typeSlots, "XF_EVENT": typeEvent, "XF_LOG": typeLog,
		"XF_BURST": typeBurst, "XF_GUESSES": guessCount, "XF_MOST_EVENTS": mostBurstEvents, "XF_PACED_TRIPS": PacedTrips, "XF_LOSS_LOG_FULL": LossLogFull,
		"XF_TEXT_PROGRAM": TextProgram, "XF_TEXT_ARGUMENT": TextArgument, "XF_TEXT_HOST": TextHost, "XF_TEXT_CPU": TextCPU,
		"XF_TEXT_ARCHITECTURE": TextArchitecture, "XF_TEXT_PAGE_BYTES": TextPageBytes,
		"XF_TEXT_LAUNCHER": TextLauncher, "XF_TEXT_SETTING": TextSetting, "XF_TEXT_WARNING": TextWarning,
		"XF_TEXT_LOCAL_FILE": TextLocalFile, "XF_TEXT_LABEL": TextLabel,
		"XF_INTERPRETER": typeInterpreter, "XF_PYTHON_CODE": typePythonCode, "XF_PYTHON_FRAME": KindPythonFrame, "XF_LOSS_PYTHON": LossPython,
		"XF_ROOT": KindRoot, "XF_FRAME": KindFrame, "XF_CUT": KindCut, "XF_WITHIN": KindWithin, "XF_TEAM": KindTeam,
		"XF_SITE": KindSite, "XF_CALL": KindCall, "XF_REGION": KindRegion, "XF_FILE": KindFile, "XF_MESSAGES": KindMessages,
		"XF_COMMUNICATOR": KindCommunicator, "XF_PARALLEL": KindParallel, "XF_SHARE": KindShare, "XF_HEAP": KindHeap, "XF_COUNTS": KindCounts,
		"XF_OVERFLOW": KindOverflow, "XF_EVENT_SAMPLED": EventSampled, "XF_EVENT_NOT_SAMPLED": EventNotSampled,
		"XF_WORK_TICKS": WorkTicks, "XF_QUEUE_TICKS": QueueTicks, "XF_BRIEF_WAIT_TICKS": BriefWaitTicks,
		"XF_BRIEF_QUEUE_TICKS": BriefQueueTicks, "XF_PARALLEL_TICKS": ParallelTicks,
		"XF_CUT_NO_TABLE": CutNoTable, "XF_CUT_BAD_TABLE": CutBadTable, "XF_CUT_TOO_DEEP": CutTooDeep,
		"XF_CUT_UNLOADING": CutUnloading, "XF_CUT_BY_REQUEST": CutByRequest, "XF_CUT_THREAD_ENDED": CutThreadEnded,
		"XF_CALLS": Calls, "XF_TICKS": Ticks, "XF_TRIPS": Trips, "XF_MOST_TRIPS": MostTrips, "XF_NOT_LEAST_TRIPS": NotLeastTrips,
		"XF_UNTIMED": Untimed, "XF_FILE_CALLS": Calls, "XF_FILE_TICKS": Ticks, "XF_FILE_BYTES_READ": FileBytesRead,
		"XF_FILE_BYTES_WRITTEN": FileBytesWritten, "XF_FILE_BYTES_MAPPED": FileBytesMapped, "XF_USES_RING": UsesRing,
	} {
		assert(name, value)
	}
	fmt.Fprintf(&source, `return __builtin_memcmp(XF_MAGIC, %q, 9) ||
		__builtin_memcmp(&(struct xf_timed_sample){1, 2, 3}, &(uint64_t){%d}, 8) ||
		__builtin_memcmp(&(struct xf_record){5, 7}, &(uint32_t){%d}, 4); }`, Magic, NewTimedSample(1, 2, 3), record(5|7<<8))
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "layout.c"), []byte(source.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	// Reading the headers here makes the test run again when they change.
	runtime, _ := filepath.Abs("../runtime")
	for _, header := range []string{"store/xf.h", "store/xf_slots.h", "store/xf_bursts.h", "store/xf_python.h"} {
		if _, err := os.ReadFile(filepath.Join(runtime, header)); err != nil {
			t.Fatal(err)
		}
	}
	testkit.Run(t, folder, "gcc", "-I", runtime, "layout.c", "-o", "layout")
	testkit.Run(t, folder, "./layout")
}
