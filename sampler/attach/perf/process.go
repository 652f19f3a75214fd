package perf

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"pat/internal/proc"
	"pat/internal/secret"
	"pat/internal/tables"
	"pat/sampler/remote"
	"pat/sampler/xf"
)

// process is one program in one process: an exec starts another.
type process struct {
	pid, pe    int
	file       string // its raw file's name, once it has one
	space      *remote.Space
	executable *remote.Module
	generated  *remote.PerfMap // nil until a sample has fallen outside every file
	arguments  []string
	start, end time.Duration // the end is 0 while it runs
	threads    []*thread
	live       map[int]*thread
	samples    int64
	status     int
	isKilled   bool
	isSaved    bool // and has not changed since

	before, used usage
	highWater    uint64
}

// usage is user and system time in nanoseconds, then minor and major faults.
type usage [4]uint64

type thread struct {
	id               int
	start, end       time.Duration
	before, used     [2]uint64 // nanoseconds on a core, and waiting for one
	cores            unix.CPUSet
	root             node
	cuts             map[uint64]*node // by such as xf.CutNoTable
	samples          int64
	timeline         []timedSample
	level            int // each timed sample stands for 1 << level samples
	isWorker         bool
	counters         []int
	counts           []int64
	countsAreGuessed bool
}

// node is a frame in a tree of stacks, outermost first.
type node struct {
	frame    remote.Frame
	children []*node
	byFrame  map[remote.Frame]*node
	samples  int64
	id       xf.ID // as of the last writing
}

type timedSample struct {
	node *node
	time time.Duration
}

// Beyond this many ended threads a new one takes over the record of one, as in the runtime.
const endedThreadsKeptApart = 64

func (p *process) thread(id int, at time.Duration) *thread {
	if p.live[id] != nil {
		return p.live[id]
	}
	if len(p.threads)-len(p.live) > endedThreadsKeptApart {
		t := p.threads[1+slices.IndexFunc(p.threads[1:], func(t *thread) bool { return t.end != 0 })]
		t.id, t.start, t.end, t.before = id, at-(t.end-t.start), 0, [2]uint64{-t.used[0], -t.used[1]}
		p.live[id] = t
		return t
	}
	p.live[id] = &thread{id: id, start: at, cuts: map[uint64]*node{}}
	p.threads = append(p.threads, p.live[id])
	return p.live[id]
}

var cuts = map[remote.Cut]uint64{
	remote.NoTable: xf.CutNoTable, remote.BadTable: xf.CutBadTable, remote.Unreadable: xf.CutBadTable,
	remote.TooDeep: xf.CutByRequest,
}

const mostFrames = 512

func (p *process) addSample(r *record, frames int) {
	stack := p.space.Unwind(r.registers, r, frames)
	if p.generated == nil && stack.Frames[0].Module == nil {
		p.generated = remote.NewPerfMap(p.pid)
	}
	t := p.thread(r.tid, r.time)
	at := &t.root
	if cut := cuts[stack.Cut]; cut != 0 {
		if stack.Cut == remote.Unreadable && len(r.stack) == stackBytes || len(stack.Frames) == mostFrames {
			cut = xf.CutTooDeep
		}
		if t.cuts[cut] == nil {
			t.cuts[cut] = &node{}
		}
		at = t.cuts[cut]
	} else if t.id != p.pid && !t.isWorker {
		t.isWorker = isWorkers(stack.Frames)
	}
	for _, frame := range slices.Backward(stack.Frames) {
		if at.byFrame[frame] == nil {
			if at.byFrame == nil {
				at.byFrame = map[remote.Frame]*node{}
			}
			at.byFrame[frame] = &node{frame: frame}
			at.children = append(at.children, at.byFrame[frame])
		}
		at = at.byFrame[frame]
	}
	at.samples++
	p.samples++
	t.addToTimeline(timedSample{at, r.time})
}

// An OpenMP worker's routine is in the OpenMP library, and only the C library's frames lie above that.
func isWorkers(frames []remote.Frame) bool {
	const aboveRoutine = 2
	if len(frames) <= aboveRoutine {
		return false
	}
	module := frames[len(frames)-1-aboveRoutine].Module
	return module != nil && tables.Lists("OPENMP_RUNTIMES", module.Path)
}

func (t *thread) addToTimeline(m timedSample) {
	const mostTimed = 4096
	if len(t.timeline) == mostTimed {
		for i := range mostTimed / 2 {
			t.timeline[i] = t.timeline[2*i]
		}
		t.timeline, t.level = t.timeline[:mostTimed/2], t.level+1
	}
	if t.samples%(1<<t.level) == 0 {
		t.timeline = append(t.timeline, m)
	}
	t.samples++
}

// measure reads what the kernel has counted. The first reading of a process that ran already is what the others count from.
func (p *process) measure(isFirst bool) {
	if p.generated != nil {
		p.generated.Read()
	}
	if stat := proc.Stat(p.pid); stat.State != "" {
		const tick = uint64(proc.Tick)
		total := usage{uint64(stat.UTime) * tick, uint64(stat.STime) * tick, uint64(stat.MinFlt), uint64(stat.MajFlt)}
		if isFirst {
			p.before = total
		}
		for i := range total {
			p.used[i] = max(total[i], p.before[i]) - p.before[i]
		}
		p.highWater = max(p.highWater, proc.Read(p.pid, procfs.Proc.NewStatus).VmHWM)
	}
	for _, t := range p.threads {
		if times := proc.ReadThread(p.pid, t.id, procfs.Proc.Schedstat); times != (procfs.ProcSchedstat{}) {
			total := [2]uint64{times.RunningNanoseconds, times.WaitingNanoseconds}
			if isFirst {
				t.before = total
			}
			t.used = [2]uint64{total[0] - t.before[0], total[1] - t.before[1]}
		}
		if t.end == 0 {
			_ = unix.SchedGetaffinity(t.id, &t.cores) // it may have ended just now
		}
	}
}

func argumentsOf(pid int) []string {
	const mostArguments = 256
	arguments := proc.Command(pid)
	return secret.InCommand(arguments[:min(len(arguments), mostArguments)])
}
