package xf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pat/internal/experiment"
	"pat/internal/testkit"
)

func TestLogsAgreeWithTheRuntime(t *testing.T) {
	var source strings.Builder
	source.WriteString("#include <stddef.h>\n#include \"store/xf_log.h\"\n")
	for name, value := range map[string]any{
		"sizeof(struct xf_log_page)": PageSize - sizeOf[block](), "offsetof(struct xf_log_page, words)": sizeOf[keyed](),
		"XF_LOG_PAGE": typeLogPage, "XF_KIND_BITS": kindBits, "XF_SUBJECT_BITS": subjectBits, "XF_NUMBER_BITS": numberBits,
		"XF_LENGTH_BITS": lengthBits, "XF_MOST_OPERANDS": mostOperands,
		"XF_LOG_OPERAND": entryOperand, "XF_LOG_CLOCK": entryClock, "XF_LOG_BEGIN": EntryBegin, "XF_LOG_END": EntryEnd,
		"XF_LOG_SAMPLE": EntrySample, "XF_LOG_PAUSE": EntryPause, "XF_LOG_POLLS": EntryPolls, "XF_LOG_READ": EntryRead,
		"XF_LOG_WRITE": EntryWrite, "XF_LOG_SEND": EntrySend, "XF_LOG_POST": EntryPost, "XF_LOG_RECEIVE": EntryReceive,
		"XF_LOG_PROBE": EntryProbe, "XF_LOG_COMPLETE": EntryComplete, "XF_LOG_CANCEL": EntryCancel, "XF_LOG_COLLECTIVE": EntryCollective,
		"XF_LOG_MISSED_SENDS": EntryMissedSends, "XF_LOG_MISSED_RECEIVES": EntryMissedReceives,
		"XF_LOG_MISSED_COLLECTIVES": EntryMissedCollectives, "XF_LOG_RUN": EntryRun, "XF_LOG_BRIEF": entryBrief,
		"XF_LOG_BRIEF_AGAIN": entryBriefAgain,
		// Conversion takes these over by their order.
		"XF_LOG_MISSED_COLLECTIVES - XF_LOG_READ": experiment.MissedCollectives - experiment.FileRead,
		"XF_Bcast": experiment.Bcast, "XF_Allreduce": experiment.Allreduce, "XF_Finalize": experiment.Finalize,
	} {
		fmt.Fprintf(&source, "_Static_assert((%s) == %d, %q);\n", name, value, name)
	}
	folder, runtime := t.TempDir(), testkit.Must(filepath.Abs("../runtime"))
	testkit.Must(os.ReadFile(filepath.Join(runtime, "store/xf_log.h"))) // so that the test runs again when it changes
	testkit.Must(0, os.WriteFile(filepath.Join(folder, "log.c"), []byte(source.String()), 0o666))
	testkit.Run(t, folder, "gcc", "-I", runtime, "-fsyntax-only", "log.c")
}
