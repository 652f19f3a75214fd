package perf

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"pat/internal/arch"
	"pat/internal/audience"
	"pat/internal/probe"
	"pat/internal/whole"
	"pat/sampler/expdir"
	"pat/sampler/remote"
	"pat/sampler/xf"
)

// Save writes a raw file for each process that has something to show.
func (s *Session) Save(folder string, job uint64) error {
	// Where no process was named as the first of its PE, the busiest stands for it.
	busiestFirst := slices.Clone(s.all)
	slices.SortStableFunc(busiestFirst, func(a, b *process) int { return cmp.Compare(b.samples, a.samples) })
	for _, p := range busiestFirst {
		hasCounts := false
		for _, t := range p.threads {
			hasCounts = t.readCounts() || hasCounts
		}
		if s.leaders[p.pe] == nil && (p.samples > 0 || s.end != 0) {
			s.leaders[p.pe] = p
		}
		switch {
		case s.leaders[p.pe] == p:
			p.file = expdir.FirstFile(p.pe)
		case s.leaders[p.pe] == nil || p.samples == 0 && !hasCounts:
			continue
		case p.file == "":
			p.file, s.names = expdir.LaterFile(p.pe, p.pid, s.names), s.names+1
		}
		if p.isSaved && s.end == 0 {
			continue
		}
		if err := whole.WriteFile(filepath.Join(folder, p.file), s.encode(p, job), audience.ArgumentsMode(folder)); err != nil {
			return err
		}
		p.isSaved = p.end != 0
	}
	return nil
}

var cpuModel = sync.OnceValue(func() string {
	if id := arch.MIDR(); id != 0 {
		return arch.ArmCore(id)
	}
	root, _ := procfs.NewDefaultFS() // without /proc, the next step fails
	if cpus, _ := root.CPUInfo(); len(cpus) > 0 {
		return cpus[0].ModelName
	}
	return ""
})

// encoder writes one process.
type encoder struct {
	*xf.Writer
	numbers   map[*remote.Module]uint32
	generated *remote.PerfMap
	codes     map[string]xf.Code // of generated code, by name
}

func (s *Session) encode(p *process, job uint64) []byte {
	end := cmp.Or(p.end, s.end, now())
	if p.generated != nil {
		p.generated.Read()
	}
	e := encoder{numbers: map[*remote.Module]uint32{}, generated: p.generated, codes: map[string]xf.Code{}, Writer: xf.NewWriter(xf.Header{
		Job: job, PE: uint32(p.pe), PECount: uint32(s.PEs), PID: uint32(p.pid), Status: int32(p.status), VectorBits: uint32(arch.VectorBits()),
		IntervalNs: uint64(s.Interval), StartUnixNs: uint64(time.Now().Add(p.start - now()).UnixNano()),
		ElapsedNs: uint64(end - p.start),
		UserNs:    p.used[0], SystemNs: p.used[1], MinorFaults: p.used[2], MajorFaults: p.used[3], HighWaterBytes: p.highWater,
	})}
	if (p.end != 0 || s.end != 0) && !p.isKilled {
		e.Ending = xf.Exited
	}
	// A process that ended between two readings is known only by its samples.
	if sampled := uint64(p.samples) * uint64(s.Interval); p.end != 0 && sampled > e.UserNs+e.SystemNs {
		e.UserNs = sampled - e.SystemNs
	}
	e.describe(s, p)
	for number, t := range p.threads {
		record := xf.ThreadRecord{
			Number: uint32(number), TID: uint32(t.id), Lives: 1, ElapsedNs: uint64(cmp.Or(t.end, end) - t.start),
			CPUNs: t.used[0], RunnableNs: t.used[1], Cores: *(*[16]uint64)(unsafe.Pointer(&t.cores)),
		}
		if t.end != 0 {
			record.CPUNs = max(record.CPUNs, uint64(t.samples)*uint64(s.Interval))
		}
		if t.isWorker {
			record.Flags = xf.Worker
		}
		e.addThread(e.Thread(record), t, p.start)
	}
	return e.Bytes()
}

func (e encoder) describe(s *Session, p *process) {
	host, _ := os.Hostname()
	e.Text(xf.TextHost, host)
	e.Text(xf.TextCPU, cpuModel())
	e.Text(xf.TextArchitecture, string(arch.Host))
	if size := unix.Getpagesize(); size != xf.PageSize {
		e.Text(xf.TextPageBytes, fmt.Sprint(size))
	}
	executable := cmp.Or(p.executable, &remote.Module{Path: "[unknown]"})
	e.numberOf(executable)
	e.Text(xf.TextProgram, executable.Path)
	for _, argument := range p.arguments {
		e.Text(xf.TextArgument, argument)
	}
	for _, setting := range s.Settings {
		e.Text(xf.TextSetting, setting)
	}
	for _, c := range s.counters {
		e.Event(xf.EventCounted, c.name)
	}
	if s.leaders[p.pe] != p {
		e.Flags = xf.Child
		return
	}
	for _, note := range s.Notes {
		e.Text(xf.TextWarning, note)
	}
	if s.lost > 0 {
		e.Text(xf.TextWarning, fmt.Sprintf("the kernel dropped %d samples and other records, which came faster than they were read; "+
			"raise PAT_RT_SAMPLING_INTERVAL or ulimit -l", s.lost))
	}
}

func (e encoder) numberOf(module *remote.Module) uint32 {
	if module == nil || e.numbers[module] != 0 {
		return e.numbers[module]
	}
	m := xf.Module{Path: module.Path, ModuleRecord: xf.ModuleRecord{Number: uint32(len(e.numbers) + 1)}}
	if module.File != nil {
		id, _ := hex.DecodeString(module.File.BuildID())
		m.BuildIDSize = uint8(copy(m.BuildID[:], id))
		if info := module.Info; info != nil && len(id) == 0 {
			m.Size, m.MtimeNs = uint64(info.Size()), uint64(info.ModTime().UnixNano())
		}
		if manifest, _ := probe.ManifestOf(module.File.Image.File); manifest != nil {
			m.Plan = manifest.Plan
		}
	}
	e.Module(m)
	e.numbers[module] = m.Number
	return m.Number
}

func (e encoder) addThread(id xf.ID, t *thread, start time.Duration) {
	root := e.Node(id, 0, xf.KindRoot, 0, 0, 0)
	e.addFrames(id, root, &t.root)
	for _, cut := range slices.Sorted(maps.Keys(t.cuts)) {
		e.addFrames(id, e.Node(id, root, xf.KindCut, cut, 0, 0), t.cuts[cut])
	}
	timeline := make([]xf.TimedSample, len(t.timeline))
	for i, m := range t.timeline {
		timeline[i] = xf.NewTimedSample(m.node.id, t.level, int64(max(m.time-start, 0)/(10*time.Millisecond)))
	}
	e.Timeline(id, timeline)
	if len(t.counts) > 0 {
		var flags int64
		if t.countsAreGuessed {
			flags = xf.CountsScaled
		}
		e.Node(id, e.Node(id, 0, xf.KindRoot, 0, 0, 0), xf.KindCounts, 0, 0, append([]int64{flags}, t.counts...)...)
	}
}

func (e encoder) addFrames(thread, parent xf.ID, above *node) {
	for _, n := range above.children {
		frame := n.frame
		if original := frame.Original(); original.Module != frame.Module { // conversion knows a program's own copies
			frame = original
		}
		code := xf.NewCode(e.numberOf(frame.Module), xf.Code(frame.Address).Offset())
		if frame.Module == nil {
			name := e.generated.Name(uint64(frame.Address))
			if e.codes[name] == 0 {
				e.codes[name] = e.Generated(name)
			}
			code = e.codes[name]
		}
		n.id = e.Node(thread, parent, xf.KindFrame, uint64(code), 0, n.samples)
		e.addFrames(thread, n.id, n)
	}
}
