package testkit

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
)

// CapMemory lets this process take only so many more bytes until the test ends. Past that, Go stops it with
// "out of memory". The test must not run in parallel with others.
func CapMemory(t testing.TB, bytes uint64) {
	t.Helper()
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmData:")
	var kibibytes uint64
	var before syscall.Rlimit
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil || syscall.Getrlimit(syscall.RLIMIT_DATA, &before) != nil {
		t.Fatal("cannot tell how much memory this process has")
	}
	capped := syscall.Rlimit{Cur: min(kibibytes<<10+bytes, before.Cur), Max: before.Max}
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &capped); err != nil {
		t.Fatal(err)
	}
	// On a busy machine, garbage must not be what reaches the cap.
	goal := debug.SetMemoryLimit(int64(bytes / 2))
	cores := runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2)) // nor the stacks of threads, on a large one
	t.Cleanup(func() {
		runtime.GOMAXPROCS(cores)
		debug.SetMemoryLimit(goal)
		_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &before) // it was allowed before
	})
}
