package help

import (
	"strings"
	"syscall"
	"testing"
)

// A test cannot change the kernel's settings, so these verdicts are checked on fixed facts.
func TestVerdictsOnTheKernel(t *testing.T) {
	for _, c := range []struct {
		got   verdict
		grade grade
		fix   string
	}{
		{judgeCounters(nil, nil, "2"), good, ""},
		{judgeCounters(nil, syscall.ENOENT, "2"), limited, "PAT_RT_PERFCTR=software"},
		{judgeCounters(syscall.EACCES, syscall.EACCES, "3"), limited, "kernel.perf_event_paranoid=2"},
		{judgeCounters(syscall.EPERM, syscall.EPERM, "2"), limited, "container"},
		{judgePtrace(nil, "", false), good, ""},
		{judgePtrace(nil, "1", true), good, ""},
		{judgePtrace(nil, "1", false), limited, "ptrace_scope=0"},
		{judgePtrace(syscall.EPERM, "3", true), limited, "reboot"},
		{judgePtrace(syscall.EPERM, "0", false), limited, "container"},
	} {
		if c.got.grade != c.grade || !strings.Contains(c.got.fix, c.fix) {
			t.Errorf("got %+v, want %s and %q", c.got, c.grade, c.fix)
		}
	}
}
