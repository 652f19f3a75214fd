package test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"pat/internal/testkit"
)

// In most containers even root may make no namespace.
var mayUnshare = sync.OnceValue(func() bool {
	return os.Getuid() == 0 && exec.Command("unshare", "--mount", "true").Run() == nil
})

var hasGPU = flag.Bool("gpu", false, "run the CUDA programs on a GPU, and not on the stand-in")

// condition adds [perf-events] to those of testscript: many containers forbid even software events.
// It adds [root] too, for the lines that need a namespace or another user, and [two-cores], [avx2] and [gpu].
// [has:TOOL] holds where `need TOOL` would go on.
func condition(name string) (bool, error) {
	if tool, isTool := strings.CutPrefix(name, "has:"); isTool {
		return testkit.Has(tool), nil
	}
	if name == "two-cores" {
		return runtime.NumCPU() >= 2, nil
	}
	if name == "gpu" {
		return *hasGPU, nil
	}
	if name == "avx2" {
		return cpu.X86.HasAVX2, nil
	}
	if name == "root" {
		return mayUnshare(), nil
	}
	if name != "perf-events" {
		return false, fmt.Errorf("there is no condition %q", name)
	}
	event := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv}
	event.Size = uint32(unsafe.Sizeof(event))
	file, err := unix.PerfEventOpen(&event, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return false, nil
	}
	return true, unix.Close(file)
}
