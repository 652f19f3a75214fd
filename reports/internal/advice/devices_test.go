package advice

import (
	"fmt"
	"math"
	"testing"
	"time"

	x "pat/internal/experiment"
)

const (
	inStep = "main > line main.c:4 > step > line step.c:"
	kernel = inStep + "7 > OPENCL clEnqueueNDRangeKernel > kernel relax > device 0 > shape 4096 / 64"
	copyIn = inStep + "6 > OPENCL clEnqueueWriteBuffer > copy " + x.CopyToDevice + " > device 0"
	finish = inStep + "8 > OPENCL clFinish"
)

func lasting(seconds float64) time.Duration { return time.Duration(seconds * 1e9) }

// offload keeps each PE's own device busy for some seconds, for which the host spins in the driver.
func (j job) offload(kernels, copies float64) {
	j.each(func(p *x.Process) { j.Device(p.PE, fmt.Sprint(p.PE), uint8(10*kernels), uint8(10*copies)) })
	j.Launch(kernel, 100, lasting(kernels), 0, lasting(kernels))
	j.Add(finish+" > in libc.so.6 sched_yield", x.Samples, int64(100*(kernels+copies)))
}

func (j job) copies(path string, seconds float64, bytes int64) {
	j.Launch(path, 100, lasting(seconds), 0, lasting(seconds))
	j.Add(path, x.BytesToDevice, bytes)
}

func (j job) idles(seconds float64) {
	j.compute("pack", seconds)
	j.Add("main > line main.c:1 > pack > line work.c:7", x.DeviceIdle, int64(lasting(seconds)))
}

var devicePlants = []plant{
	{"device-idle", 1, 1, 6, "6.00 s in pack, work.c:7", func(j job, faulty bool) {
		j.offload(either(faulty, 4, 9.5), 0)
		j.idles(either(faulty, 6, 0.5))
	}},
	{"device-idle", 2, 1, 6, "6.00 s in pack, work.c:7", func(j job, faulty bool) { // the twin's ranks fill one device in turns
		j.offload(either(faulty, 4., 5), 0)
		j.idles(either(faulty, 6., 5))
		if !faulty {
			j.each(func(p *x.Process) { p.Devices[0].ID, p.Devices[0].OnNode = "one", 1 })
		}
	}},
	{"kernel-builds", 1, 1, 6, "6.00 s in clBuildProgram (step, step.c:5)", func(j job, faulty bool) {
		const build = inStep + "5 > OPENCL clBuildProgram"
		j.offload(either(faulty, 4, 9.5), 0)
		j.Add(build, x.Samples, either[int64](faulty, 600, 50))
		j.Add(build, x.DeviceIdle, int64(lasting(either(faulty, 6, 0.5))))
	}},
	{"device-copies", 1, 1, 7, "clEnqueueWriteBuffer (step, step.c:6)", func(j job, faulty bool) {
		j.offload(either(faulty, 3., 7), either(faulty, 7., 3))
		j.copies(copyIn, either(faulty, 7., 3), 1<<30)
	}},
	{"repeated-copies", 1, 1, 2.97, "99 copies", func(j job, faulty bool) {
		j.offload(7, either(faulty, 3., 0)) // the twin's copies run beside its kernels
		j.copies(copyIn, 3, 100<<20)
		j.Add(copyIn, x.RepeatedCopies, 99)
		j.Add(copyIn, x.RepeatedBytes, 99<<20)
	}},
	{"pageable-copies", 1, 1, 2, "CL_MEM_ALLOC_HOST_PTR", func(j job, faulty bool) {
		j.offload(6, 4)
		j.copies(copyIn+" > shape pageable", 3, either[int64](faulty, 1<<30, 3<<30))
		j.copies(copyIn+" > shape pinned", 1, 1<<30)
	}},
	{"tiny-kernels", 1, 1, 4, "axpy 500,000 times", func(j job, faulty bool) {
		j.offload(5, 0)
		j.Launch(inStep+"9 > OPENCL clEnqueueNDRangeKernel > kernel axpy > device 0", 500_000, time.Second,
			either(faulty, 5*time.Second, time.Second), 0)
	}},
	{"needless-sync", 1, 1, 3, "clFinish (step, step.c:8)", func(j job, faulty bool) {
		j.offload(either(faulty, 7., 10), 0)
		j.idles(either(faulty, 3., 0))
		j.Add(finish, x.Time, 7*second)
		j.Add(finish, x.NeedlessSyncs, 99)
		j.Add(finish, x.SyncGap, either(faulty, 3*second, second/100))
	}},
	{"shared-device", 2, 1, 5, "1 of the node's 2 devices", func(j job, faulty bool) {
		j.offload(10, 0)
		j.each(func(p *x.Process) { p.Devices[0].ID, p.Devices[0].OnNode = "0", either(faulty, 2, 1) })
	}},
}

// A driver spins in system calls, and has a thread with no lines that is busier than the program's.
func TestNoAdviceIsAimedAtADriver(t *testing.T) {
	for _, isMeasured := range []bool{true, false} {
		j := newJob(1, 2)
		p := &j.Processes[0]
		p.User, p.System, p.Threads[0].CPU, p.Threads[1].Worker = 4*time.Second, 12*time.Second, 6*time.Second, false
		const sync = "main > line main.c:5 > CUDA cudaDeviceSynchronize"
		j.Add(sync+" > in libc.so.6 sched_yield", x.Samples, 400)
		j.Add(sync+" > in libc.so.6 sched_yield", x.SystemCallSamples, 400)
		j.Add(sync+" > HEAP malloc", x.Samples, 200)
		j.Add(sync+" > IO poll", x.PollWait, 4*second)
		j.AddValue("CUDA worker > in libc.so.6 ioctl", x.Value{Metric: x.Samples, Thread: 1}, 1000)
		if isMeasured {
			j.AddValue("cut no unwind table > in kernel.so relax", x.Value{Metric: x.Samples, Thread: 1}, 500)
			j.Device(0, "0", 100, 0)
			j.Launch(kernel, 100, 10*time.Second, 0, 10*time.Second)
		}
		wantKinds(t, j, "not-judged")
		if verdict, _ := j.judge(t); verdict.Parts[0].Key != "device" || math.Abs(verdict.Parts[0].Seconds-10) > 0.01 {
			t.Errorf("got %+v", verdict.Parts)
		}
	}
}

func TestKernelsOnTheHostAreItsOwnWork(t *testing.T) {
	j := newJob(1, 1)
	j.Device(0, "0", 10, 0)
	j.Processes[0].Devices[0].IsHost = true
	j.compute("relax", 10)
	j.Launch("main > KOKKOS parallel_for > kernel axpy > device 0", 500_000, time.Second, 5*time.Second, time.Second)
	wantKinds(t, j, "not-judged")
	if verdict, _ := j.judge(t); len(verdict.Parts) != 1 || verdict.Parts[0].Key != "compute" {
		t.Errorf("got %+v", verdict.Parts)
	}
}

func TestARankWithMoreToDoOnItsDevice(t *testing.T) {
	j := newJob(2, 1)
	j.each(func(p *x.Process) { j.Device(p.PE, fmt.Sprint(p.PE), 50, 0) })
	j.Add(kernel, x.DeviceCalls, 100)
	j.Add(kernel, x.DeviceWait, 10*second, 4*second)
	j.mpi("MPI MPI_Wait", 10, 0, 6)
	if f := j.first(t, "rank-imbalance", "acc_balance"); math.Abs(f.Seconds-3) > 0.01 {
		t.Errorf("got %+v", f)
	}
}
