package otf2

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/timeline"
)

// definitions numbers what the events refer to, from 0 in each sort.
type definitions struct {
	e      *experiment.Experiment
	names  timeline.Names
	length uint64

	locations []location
	ranks     map[int]int // the location that stands for each PE

	regions       []region
	regionNumbers map[region]int
	regionsAt     map[experiment.ContextID]uint64
	communicators []*communicator
	byIdentity    map[uint64]*communicator
	teamsAt       map[experiment.ContextID]*team // of the process at hand
	files         []string
	fileNumbers   map[string]int

	strings       []string
	stringNumbers map[string]int
}

type location struct {
	process, pe int // the process is None for a rank that has no log
	thread      int32
	first       int // of its process's locations
	name        string
	events      uint64
}

type region struct {
	name, symbol, group, file string
	line                      int
	role, paradigm            byte
}

type communicator struct {
	number  uint64
	isWorld bool
	members map[int32]int32 // the rank of each PE in it, or None where no collective has told
	threads []uint64        // the locations, in place of those, of an OpenMP team
}

// The parameter that says how many polls an event stands for.
const callsParameter = 0

func newDefinitions(e *experiment.Experiment) *definitions {
	return &definitions{e: e, names: timeline.NewNames(e), ranks: map[int]int{}, regionNumbers: map[region]int{},
		regionsAt: map[experiment.ContextID]uint64{}, byIdentity: map[uint64]*communicator{}, fileNumbers: map[string]int{},
		stringNumbers: map[string]int{}}
}

// The paradigms, and the roles of regions.
const (
	byUser, byCompiler, byOpenMP, byMPI, byCUDA, byThreads, byOpenACC, byOpenCL, byNone, byKokkos = 1, 2, 3, 4, 5, 7, 18, 19, 22, 24

	function, wrapper, code, parallel, barrier, oneToAll, allToOne, allToAll, otherCollective = 1, 2, 4, 5, 15, 23, 24, 25, 26
	fileIO, pointToPoint, dataTransfer                                                        = 27, 28, 30
)

var paradigms = map[string]byte{experiment.GroupUser: byCompiler, timeline.GroupRegion: byUser, experiment.GroupOpenMP: byOpenMP,
	experiment.GroupMPI: byMPI, experiment.GroupMPISync: byMPI, experiment.GroupPthread: byThreads, experiment.GroupCUDA: byCUDA,
	experiment.GroupOpenCL: byOpenCL, experiment.GroupOpenACC: byOpenACC, experiment.GroupTarget: byOpenMP, experiment.GroupKokkos: byKokkos}

// mpiRoles goes by a part of the name. The first that fits holds.
var mpiRoles = []struct {
	role  byte
	parts string
}{
	{fileIO, "mpi_file_"}, {barrier, "barrier (sync)"}, {otherCollective, "scan neighbor"},
	{allToAll, "allreduce allgather alltoall reduce_scatter"}, {oneToAll, "bcast scatter"}, {allToOne, "gather reduce"},
	{pointToPoint, "send recv probe"},
}

func roleOf(step experiment.Context, kind experiment.EventKind, name, group string) byte {
	switch activity := experiment.GroupActivity(group); {
	case kind == experiment.TeamHalt:
		return barrier
	case step.Kind == experiment.KindParallel:
		return parallel
	case step.Kind == experiment.KindRegion:
		return code
	case step.Kind == experiment.KindCopy:
		return dataTransfer
	case activity == experiment.InIO:
		return fileIO
	case activity.IsMPI():
		for _, row := range mpiRoles {
			if slices.ContainsFunc(strings.Fields(row.parts), func(part string) bool { return strings.Contains(strings.ToLower(name), part) }) {
				return row.role
			}
		}
	case activity != experiment.InUserCode && step.Kind.IsFunction():
		return wrapper
	}
	return function
}

func (d *definitions) regionOf(event *experiment.Event) uint64 {
	number, isKnown := d.regionsAt[event.Context]
	if isKnown {
		return number
	}
	var r region
	r.name, r.group = d.names.Of(event.Context)
	step := d.names.Step(event.Context)
	r.role, r.paradigm, r.symbol = roleOf(step, event.Kind, r.name, r.group), cmp.Or(paradigms[r.group], byNone), r.name
	if step.Kind.IsFunction() {
		f := d.e.Functions[step.Ref]
		if r.symbol = cmp.Or(f.Symbol, r.name); f.Line != experiment.None {
			r.file, r.line = d.e.Lines[f.Line].File, max(int(d.e.Lines[f.Line].Number), 0)
		}
	}
	number = uint64(experiment.Intern(d.regionNumbers, &d.regions, r, r))
	d.regionsAt[event.Context] = number
	return number
}

// handleOf gives each file one handle, which is open all along.
func (d *definitions) handleOf(file experiment.ContextID) uint64 {
	name := d.e.Name(d.e.Contexts[file])
	return uint64(experiment.Intern(d.fileNumbers, &d.files, name, name))
}

func (d *definitions) communicatorOf(identity uint64) *communicator {
	c := d.byIdentity[identity]
	if c == nil {
		c = &communicator{number: uint64(len(d.communicators)), isWorld: identity == 0, members: map[int32]int32{}}
		d.byIdentity[identity], d.communicators = c, append(d.communicators, c)
	}
	return c
}

func (c *communicator) add(pe, rank int32) {
	if c.isWorld {
		return
	}
	if known, isThere := c.members[pe]; !isThere || known < rank {
		c.members[pe] = rank
	}
}

type record struct {
	kind byte
	fields
}

type records []record

func (r *records) add(kind byte, f fields) { *r = append(*r, record{kind, f}) }

func numbers(values ...uint64) fields { return fields{}.numbers(values...) }

func (d *definitions) text(text string) uint64 {
	const longest = 1 << 16 // a record must fit in a chunk
	text = strings.ToValidUTF8(text[:min(len(text), longest)], "\uFFFD")
	return uint64(experiment.Intern(d.stringNumbers, &d.strings, text, text))
}

// records lists all definitions, each after those that it refers to.
func (d *definitions) records() (all records) {
	var rest records
	d.definePlaces(&rest)
	for i, r := range d.regions {
		const formerType, noFlags = 0, 0
		file := uint64(undefined)
		if r.file != "" {
			file = d.text(r.file)
		}
		rest.add(defRegion, numbers(uint64(i), d.text(r.name), d.text(r.group)).bytes(formerType).
			numbers(file, uint64(r.line), uint64(r.line), d.text(r.symbol)).bytes(r.role, r.paradigm).numbers(noFlags))
	}
	const unsigned = 2
	rest.add(defParameter, numbers(callsParameter, d.text("calls")).bytes(unsigned))
	d.defineCommunicators(&rest)
	d.defineFiles(&rest)

	const ticksPerSecond, firstTick = 1e9, 0
	all.add(defClock, numbers(ticksPerSecond, firstTick, d.length, uint64(d.e.Run.Start.UnixNano())))
	for i, text := range d.strings {
		all.add(defString, numbers(uint64(i)).text(text))
	}
	return append(all, rest...)
}

// definePlaces gives the machine, its nodes, their processes and devices, and the threads and streams of those.
func (d *definitions) definePlaces(r *records) {
	const machine, process, accelerator, thread, stream = 0, 1, 2, 1, 2
	type owner struct{ process, pe, device int }
	nodes, groups := map[string]uint64{}, map[owner]uint64{}
	var groupRecords, locationRecords records
	r.add(defSystemNode, numbers(machine, d.text("machine"), d.text("machine"), undefined))
	groupOf := func(o owner, name string, kind byte, host string, creator uint64) uint64 {
		if _, isKnown := nodes[host]; !isKnown {
			nodes[host] = uint64(len(nodes) + 1)
			r.add(defSystemNode, numbers(nodes[host], d.text(host), d.text("node"), machine))
		}
		if _, isKnown := groups[o]; !isKnown {
			groups[o] = uint64(len(groups))
			groupRecords.add(defLocationGroup, numbers(groups[o], d.text(name)).bytes(kind).numbers(nodes[host], creator))
		}
		return groups[o]
	}
	for i, l := range d.locations {
		name, p, kind := fmt.Sprintf("PE %d", l.pe), &experiment.Process{Host: "(unknown)", Threads: make([]experiment.Thread, 1)}, byte(thread)
		if l.process != experiment.None {
			name, p = d.names.Process(l.process), &d.e.Processes[l.process]
		}
		group := groupOf(owner{l.process, l.pe, experiment.None}, name, process, p.Host, undefined)
		if number := int(l.thread) - len(p.Threads); number >= 0 {
			device := p.Streams[number].Device
			name = fmt.Sprintf("PE %d: %s", l.pe, p.Devices[device].Name)
			group, kind = groupOf(owner{l.process, l.pe, device}, name, accelerator, p.Host, group), stream
		}
		locationRecords.add(defLocation, numbers(uint64(i), d.text(l.name)).bytes(kind).numbers(l.events, group))
	}
	*r = slices.Concat(*r, groupRecords, locationRecords)
}

// A paradigm's first group lists its locations, which for MPI are those of the ranks. That of a communicator lists places in
// the first, and MPI's say that events name ranks so too.
func (d *definitions) defineCommunicators(r *records) {
	const processes, forkJoin, noFlags, worldRanks = 0, 1, 0, 1
	const ofLocations, formerOfLocations, ofRanks, formerOfRanks = 4, 6, 5, 0
	groups := map[string]uint64{}
	group := func(former, kind, paradigm byte, flags uint64, members []uint64) uint64 {
		content := fields{former}.numbers(uint64(len(members))).numbers(members...).bytes(kind, paradigm).numbers(flags)
		if _, isKnown := groups[string(content)]; !isKnown {
			groups[string(content)] = uint64(len(groups))
			r.add(defGroup, numbers(groups[string(content)], d.text("")).bytes(content...))
		}
		return groups[string(content)]
	}
	var everyone, locations []uint64
	if len(d.byIdentity) > 0 {
		for pe := range d.e.Run.PEs {
			everyone, locations = append(everyone, uint64(pe)), append(locations, uint64(d.ranks[pe]))
		}
		r.add(defParadigm, fields{byMPI}.numbers(d.text("MPI")).bytes(processes))
		group(formerOfLocations, ofLocations, byMPI, noFlags, locations)
	}
	if len(d.communicators) > len(d.byIdentity) {
		locations = make([]uint64, len(d.locations))
		for i := range locations {
			locations[i] = uint64(i)
		}
		r.add(defParadigm, fields{byOpenMP}.numbers(d.text("OpenMP")).bytes(forkJoin))
		group(formerOfLocations, ofLocations, byOpenMP, noFlags, locations)
	}
	var communicators records
	for _, c := range d.communicators {
		name, members, paradigm, flags := "MPI_COMM_WORLD", everyone, byte(byMPI), uint64(worldRanks)
		if c.threads != nil {
			name, members, paradigm, flags = fmt.Sprint("team ", c.number), c.threads, byOpenMP, noFlags
		} else if !c.isWorld {
			name, members = fmt.Sprint("communicator ", c.number), nil
			for _, pe := range slices.SortedFunc(maps.Keys(c.members), func(a, b int32) int {
				return cmp.Or(cmp.Compare(c.members[a], c.members[b]), cmp.Compare(a, b))
			}) {
				members = append(members, uint64(pe))
			}
		}
		communicators.add(defCommunicator, numbers(c.number, d.text(name), group(formerOfRanks, ofRanks, paradigm, flags, members), undefined, noFlags))
	}
	*r = append(*r, communicators...)
}

func (d *definitions) defineFiles(r *records) {
	const posix, serial, ofSystem, noProperties, machine, isOpened, readAndWrite, noFlags = 0, 0, 1, 0, 0, 1, 2, 0
	if len(d.files) > 0 {
		r.add(defIOParadigm, fields{posix}.numbers(d.text("POSIX"), d.text("POSIX I/O")).bytes(serial).numbers(ofSystem).bytes(noProperties))
	}
	for i, name := range d.files {
		number := uint64(i)
		r.add(defFile, numbers(number, d.text(name), machine))
		r.add(defHandle, numbers(number, d.text(name), number).bytes(posix).numbers(isOpened, undefined, undefined))
		r.add(defHandleIsOpened, numbers(number).bytes(readAndWrite).numbers(noFlags))
	}
}
