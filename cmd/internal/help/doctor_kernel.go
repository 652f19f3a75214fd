package help

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"pat/internal/paths"
	"pat/internal/proc"
	"pat/internal/settings"
	"pat/internal/whole"
	"pat/sampler/attach/perf"
)

// These checks try the very system call that Pat would make, and read the kernel's settings only to explain the result.

func checkCounters(context.Context, string) verdict {
	return judgeCounters(perf.TryCounter(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_TASK_CLOCK),
		perf.TryCounter(unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_INSTRUCTIONS), proc.Sysctl("kernel.perf_event_paranoid"))
}

func judgeCounters(software, hardware error, paranoia string) verdict {
	const unharmed = " Sampling and tracing do not need them."
	switch {
	case hardware == nil:
		return verdict{good, "Hardware events can be counted.", ""}
	case software == nil:
		return verdict{limited, "This machine shows no hardware counters, as is usual for a virtual one." + unharmed,
			"use a machine that has them, or count the kernel's events with PAT_RT_PERFCTR=software."}
	case paranoia == "3" || paranoia == "4":
		return verdict{limited, "Counters are denied, since kernel.perf_event_paranoid is " + paranoia + "." + unharmed,
			"ask an administrator for: sysctl kernel.perf_event_paranoid=2"}
	}
	return verdict{limited, fmt.Sprintf("Counters cannot be opened (%v).", software) + unharmed,
		"if this is a container, let it call perf_event_open."}
}

func checkPtrace(context.Context, string) verdict {
	// The child stops before its first instruction. Only the thread that started it is its tracer.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child := exec.Command("/proc/self/exe", "-V")
	child.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	err := child.Start()
	if err == nil {
		_ = child.Process.Kill()
		// The first wait may tell of the stop, and not yet of the end.
		var status unix.WaitStatus
		for {
			if _, err := unix.Wait4(child.Process.Pid, &status, 0, nil); err != unix.EINTR && (err != nil || !status.Stopped()) {
				break
			}
		}
	}
	return judgePtrace(errors.Unwrap(err), proc.Sysctl("kernel.yama.ptrace_scope"), os.Geteuid() == 0)
}

func judgePtrace(err error, scope string, isRoot bool) verdict {
	const loss = ", so pat-stack cannot look at a running job. Sampling and tracing do not need it."
	switch {
	case scope == "3" || (scope == "1" || scope == "2") && !isRoot:
		fix := "ask an administrator for: sysctl kernel.yama.ptrace_scope=0"
		if scope == "3" {
			fix += ", which from 3 takes a reboot."
		}
		return verdict{limited, "kernel.yama.ptrace_scope is " + scope + loss, fix}
	case err != nil:
		return verdict{limited, fmt.Sprintf("It is refused (%v)", err) + loss, "if this is a container, give it SYS_PTRACE."}
	}
	return verdict{good, "You may look into your running processes.", ""}
}

func checkFileSystem(context.Context, string) verdict {
	const fix = "work in a directory that you can write and that has room, or set PAT_RT_EXPDIR_BASE to one."
	folder, _ := filepath.Abs(cmp.Or(settings.Environment().Text("PAT_RT_EXPDIR_BASE"), "."))
	// The runtime makes the folders that are missing.
	for !paths.Exists(folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	file, err := whole.NewDraft(folder, 0o600)
	if err != nil {
		return verdict{failed, fmt.Sprintf("No experiment can be written in %s (%v).", folder, errors.Unwrap(err)), fix}
	}
	defer file.Close()
	const size = 1 << 20
	err = unix.Fallocate(int(file.Fd()), 0, 0, size)
	if err == nil {
		var mapping []byte
		if mapping, err = unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err == nil {
			err = unix.Munmap(mapping)
		}
	}
	var volume unix.Statfs_t
	switch {
	case err == unix.ENOSPC || err == unix.EDQUOT || err == unix.EFBIG:
		return verdict{failed, fmt.Sprintf("%s has no room for an experiment (%v).", folder, err), fix}
	case err != nil:
		return verdict{limited, fmt.Sprintf("%s refuses reserved space or shared mappings (%v), so data is copied there at intervals, "+
			"and a kill can lose the last few seconds.", folder, err), "set PAT_RT_EXPDIR_BASE to a directory on another file system."}
	case unix.Statfs(".", &volume) == nil && volume.Flags&unix.ST_NOEXEC != 0:
		return verdict{limited, "Programs cannot be started from this directory, which is mounted noexec.",
			"write them elsewhere with pat-build -o, or use pat-run."}
	}
	return verdict{good, folder + " takes experiments, and keeps them whole through a kill.", ""}
}
