// Package relocate copies functions into new code, with probes around them and their loops.
//
// It knows nothing of ELF structure. Prepare does all that needs no address, so that the caller
// can choose where the three new segments go by their sizes. Place then fills in the addresses.
package relocate

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"pat/internal/object"
	"pat/internal/object/flow"
	"pat/internal/object/movable"
	"pat/internal/probe"
)

// Request says what to trace in one file.
type Request struct {
	Machine   *Machine // of the file
	Functions []Function
	Loops     []Loop
	TimeAll   bool // give a timed path even to functions that are plainly too short for it
	// Apart says that the new code goes in a file of its own, whose distance from the old is known only once both are loaded.
	Apart bool
	// NoTwins leaves out the copies that log what they run.
	NoTwins bool
	// Watched are entries of functions that are to have a twin, though they are not traced.
	Watched []flow.Addr
}

// Function is a function to trace. Its cold parts are found from the code.
type Function struct {
	Entry flow.Addr
	Body  bool // it is an OpenMP body
	// MayStop lets the runtime take its probes out, should they cost too much.
	MayStop bool
}

// Loop is a loop to trace. Its function need not be traced.
type Loop struct {
	Header flow.Addr
	Named  bool // the user asked for it, so its trips are counted whatever that costs
	// Exits says which ways out come ahead of the body. Without it, the shape of the code decides.
	Exits   *object.Exits
	MayStop bool
}

// Refusal is a function or loop that cannot be traced.
type Refusal struct {
	Address flow.Addr // as in the request
	Loop    bool
	Reason  string // a clause, such as "it is too short to hold a jump"
}

// Alignment is what the address of each new segment's content must be a multiple of.
const Alignment = 64

// Plan is the new code, all but its addresses.
type Plan struct {
	Sites    []probe.Site
	Refusals []Refusal

	DataSize, CodeSize, ReadOnlySize uint64
	// Lowest and Highest bound the old addresses that the new segments refer to. All must be within 2 GiB of them.
	// An operand that is biased for an index may point below the file, at a negative address.
	Lowest, Highest int64

	machine       *Machine
	apart, far    bool
	units         []*unit // the first holds the shared routines
	routines      []int32
	entries       [versionCount]map[flow.Addr]int64 // where each old entry's copy is in the code
	doors         doorTables
	functionCount int
	frames        frameSection
	tablesSize    int64
}

// Addresses says where the content of each new segment goes.
type Addresses struct {
	Data     flow.Addr // must be the very start of a writable PT_LOAD: the runtime looks for the descriptor there
	Code     flow.Addr
	ReadOnly flow.Addr
}

// Output is what the caller writes into the file.
type Output struct {
	Data, Code, ReadOnly []byte
	// The parts of ReadOnly, in order. Unless the code is apart, the first two cover the old code too, and replace the file's.
	FrameHeader Extent // .eh_frame_hdr, for PT_GNU_EH_FRAME
	Frames      Extent // .eh_frame
	Tables      Extent // exception tables and switch tables

	Patches []Patch
	Copies  []Copy
	Map     probe.Map
	Fixups  []probe.Fixup // when the code is apart
}

// Extent is a range of addresses.
type Extent struct {
	Address flow.Addr
	Size    uint64
}

// Patch replaces bytes of the old code with a jump to the new.
type Patch struct {
	Address, Target flow.Addr
	Bytes           []byte
}

// Copy is the new home of a function or of its cold part, and deserves a symbol.
type Copy struct {
	Extent
	Original Extent // empty for the code that all probes share
	Version  string // "twin" or "pacer"; empty for the usual copy
}

// Prepare copies the requested code. What cannot be traced is a refusal, not an error.
func Prepare(ctx context.Context, image *flow.Image, request Request, progress func(done, total int)) (*Plan, error) {
	if err := movable.CheckFile(image, request.Apart); err != nil {
		return nil, err
	}
	oldFrames, _ := image.FDEs()
	if request.Apart {
		oldFrames = nil // they stay where they are
	}
	targets := targetsOf(request)
	units, err := copyTargets(ctx, image, targets, request, progress)
	if err == nil && !request.NoTwins {
		units, err = addTwins(ctx, image, units, request)
	}
	if err != nil {
		return nil, err
	}
	plan := &Plan{machine: request.Machine, apart: request.Apart, far: movable.IsFar(image, request.Apart)}
	for _, t := range targets {
		if t.refusal != nil {
			plan.Refusals = append(plan.Refusals, Refusal{t.address, t.isLoop, t.refusal.Error()})
		}
	}
	if err := plan.arrange(units); err != nil {
		return nil, err
	}
	plan.numberSites()
	plan.gatherDoors()
	plan.writeFrames(oldFrames)
	plan.measure()
	return plan, nil
}

// IsEmpty reports whether there is no new code worth having.
func (p *Plan) IsEmpty() bool { return len(p.units) == 1 }

// A target is a function or a loop of the request.
type target struct {
	address     flow.Addr
	isLoop      bool
	body, named bool
	mayStop     bool
	exits       *object.Exits
	taken       bool // by the unit that holds it
	refusal     error
}

// targetsOf sorts the request by address, and merges what is asked for twice.
func targetsOf(request Request) []*target {
	type key struct {
		address flow.Addr
		isLoop  bool
	}
	var targets []*target
	known := map[key]*target{}
	find := func(k key) *target {
		if known[k] == nil {
			known[k] = &target{address: k.address, isLoop: k.isLoop}
			targets = append(targets, known[k])
		}
		return known[k]
	}
	for _, f := range request.Functions {
		t := find(key{f.Entry, false})
		t.body, t.mayStop = f.Body, f.MayStop
	}
	for _, loop := range request.Loops {
		t := find(key{loop.Header, true})
		t.named, t.exits, t.mayStop = t.named || loop.Named, loop.Exits, loop.MayStop
	}
	slices.SortStableFunc(targets, func(a, b *target) int { return cmp.Compare(a.address, b.address) })
	return targets
}

// copyTargets makes a unit of each group that holds a target, in parallel.
func copyTargets(ctx context.Context, image *flow.Image, targets []*target, request Request,
	progress func(int, int)) ([]*unit, error) {
	var (
		mutex sync.Mutex // guards what follows, and whether each target is taken
		next  int
		units []*unit
	)
	nextTarget := func() *target {
		mutex.Lock()
		defer mutex.Unlock()
		for next < len(targets) && targets[next].taken {
			next++
		}
		if progress != nil {
			progress(next, len(targets))
		}
		if next == len(targets) {
			return nil
		}
		next++
		return targets[next-1]
	}
	workers, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			for t := nextTarget(); t != nil && ctx.Err() == nil; t = nextTarget() {
				graph, err := image.Group(t.address)
				if err != nil && uint64(t.address) == image.File.Entry { // whatever else is odd about it
					err = errors.New(probe.EntryPointReason)
				}
				mutex.Lock()
				mine := take(targets, t, graph, err)
				mutex.Unlock()
				if u := copyGroup(image, graph, mine, request); u != nil {
					u.group, u.targets, u.instructions = t.address, mine, len(graph.Insts)
					mutex.Lock()
					units = append(units, u)
					mutex.Unlock()
				}
			}
			return ctx.Err()
		})
	}
	err := workers.Wait()
	slices.SortFunc(units, func(a, b *unit) int { return cmp.Compare(a.copies[0].Original.Address, b.copies[0].Original.Address) })
	return units, err
}

// take claims the targets in the group of one of them, unless another worker has got there first.
func take(targets []*target, t *target, group *flow.Graph, err error) (mine []*target) {
	if t.taken {
		return nil
	}
	if err != nil {
		t.taken, t.refusal = true, err
		return nil
	}
	for _, p := range group.Parts {
		i, _ := slices.BinarySearchFunc(targets, p.Start, func(t *target, start flow.Addr) int { return cmp.Compare(t.address, start) })
		for ; i < len(targets) && targets[i].address < p.End; i++ {
			if !targets[i].taken {
				targets[i].taken, mine = true, append(mine, targets[i])
			}
		}
	}
	return mine
}

// copyGroup returns nil when it has refused all the targets.
func copyGroup(image *flow.Image, group *flow.Graph, targets []*target, request Request) *unit {
	if len(targets) == 0 {
		return nil
	}
	c := request.Machine.newCopier(image, group, request.Apart)
	var u *unit
	err := c.chooseSites(targets, request.TimeAll)
	if err == nil && len(c.Sites) > 0 {
		if u, err = c.copyAll(); err == nil && !request.NoTwins {
			u.promise = c.promise()
		}
	}
	for _, t := range targets {
		t.refusal = cmp.Or(t.refusal, err)
	}
	return u
}
