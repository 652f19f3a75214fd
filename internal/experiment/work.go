package experiment

import (
	"cmp"
	"slices"
)

// These lie on the contexts of loops whose trips were logged, and leave out inner loops and callees. Where the trips
// were not counted, they are estimates.
var (
	WorkTrips  = NewMetric(49, MetricInfo{Name: "work_trips", About: "The trips of logged loops, counted or estimated", Unit: Count, Own: true})
	Flops      = NewMetric(50, MetricInfo{Name: "flops", About: "Floating-point operations of logged loops", Unit: Count})
	BytesMoved = NewMetric(51, MetricInfo{Name: "bytes_moved", About: "The bytes that logged loops loaded and stored", Unit: Bytes})
)

// Work is what the logged trips of a loop ran, leaving out its inner loops and callees. Counts are sums over those
// trips, in all threads and ranks. It says nothing of any CPU: Ceilings give it a price.
type Work struct {
	Bursts int64 `json:"Bursts"`
	Trips  int64 `json:"Trips"`
	Exits  int64 `json:"Exits"` // trips that were the last of a hit

	Instructions int64 `json:"Instructions"`
	Loads        int64 `json:"Loads"`      // one that crosses lines counts twice, and a gather once for each element
	Stores       int64 `json:"Stores"`     // likewise
	Arithmetic   int64 `json:"Arithmetic"` // instructions for the floating-point and vector units, other than moves
	Multiplies   int64 `json:"Multiplies"` // those of them that multiply
	Calls        int64 `json:"Calls"`
	Choices      int64 `json:"Choices"`     // branches within the body that go both ways
	Mispredicts  int64 `json:"Mispredicts"` // of a simulated predictor
	WorstChoice  int64 `json:"WorstChoice"` // those at BranchLine, unless that is a way out of the loop

	Flops int64 `json:"Flops"` // an FMA counts two
	Bytes int64 `json:"Bytes"` // loaded and stored, less the stack's and those that the hit had touched just before

	// Uneven is set unless every trip has the same Flops, and UnevenBytes unless it has the same Bytes.
	Uneven      bool `json:"Uneven"`
	UnevenBytes bool `json:"UnevenBytes"`

	VectorBits  int `json:"VectorBits"`  // of most of its arithmetic, or else of its moves; 0 for scalars
	ElementBits int `json:"ElementBits"` // of the values that it mostly works on

	Divides        [4]Divides `json:"Divides"` // on scalars, and on 128, 256 and 512 bits
	IntegerDivides int64      `json:"IntegerDivides"`
	FixedDivides   int64      `json:"FixedDivides"`  // those of both kinds whose divisor is the same on every trip
	SharedDivides  int64      `json:"SharedDivides"` // the others whose divisor an earlier one of the trip had

	// Path is the loop's part of the longest chain of dependences through its nest, for a core that looks a few hundred
	// instructions ahead. Carried is the longest chain from trip to trip, were it one long hit.
	Path    Chain `json:"Path"`
	Carried Chain `json:"Carried"`
	// What trips hand on, other than counters: a sum or the like that nothing else reads, and any other value.
	Reduction  bool `json:"Reduction"`
	Recurrence bool `json:"Recurrence"`

	Strided   int64     `json:"Strided"`   // the Loads and Stores that have a stride
	Irregular int64     `json:"Irregular"` // and those that have no pattern
	Gathers   int64     `json:"Gathers"`   // the Loads whose addresses come from data, whatever their pattern
	Scatters  int64     `json:"Scatters"`  // and such Stores
	Traffic   []Traffic `json:"Traffic"`   // in order, with one entry for each key

	WorkingSet  int64 `json:"WorkingSet"`  // the bytes that one thread goes through, at most
	Stride      int64 `json:"Stride"`      // of the strided access that takes the most lines
	Swappable   bool  `json:"Swappable"`   // that access would have unit stride in the loop around this one
	Transposes  bool  `json:"Transposes"`  // it would, but another access would then have the stride
	StrideLine  int   `json:"StrideLine"`  // its line, or None
	ScatterLine int   `json:"ScatterLine"` // that of the irregular access that takes the most lines
	DivideLine  int   `json:"DivideLine"`  // that of a divide or square root; a fixed one if there is any
	ChainLine   int   `json:"ChainLine"`   // that of the slowest step of Carried
	BranchLine  int   `json:"BranchLine"`  // that of the branch that is mispredicted most, or else of any of the Choices
}

// Divides counts instructions of one width.
type Divides struct {
	Double     int64 `json:"Double"`
	Root       int64 `json:"Root"`
	Single     int64 `json:"Single"`
	SingleRoot int64 `json:"SingleRoot"`
}

// Link is a kind of step in a chain of dependences.
type Link uint8

// The links, under the numbers that are stored.
const (
	SimpleLink  Link = iota // an integer operation of one cycle
	ShuffleLink             // an integer multiplication, a conversion or a shuffle: a few cycles
	AddLink
	MultiplyLink
	FMALink
	DivideLink
	RootLink
	IntegerDivideLink
	LoadLink
	ForwardLink // a load of what was just stored
	MissLink    // an irregular load of a line that was not touched lately
	Links       // how many there are
)

// Chain counts steps, by Link.
type Chain [Links]int64

// Pattern is how an access moves from trip to trip.
type Pattern uint8

// The patterns, under the numbers that are stored.
const (
	NoPattern  Pattern = iota // it stays in place, or on the stack
	UnitStride                // with its neighbours, it uses most of each cache line
	Strided
	Irregular
)

// LineBytes is the size of a cache line.
const LineBytes = 64

// Traffic is the cache lines that accesses of one kind touched, and had not touched lately.
type Traffic struct {
	Pattern Pattern `json:"Pattern"`
	// Reach is the bytes that the loop goes through before it comes back to a line, and so the cache that would hold it.
	Reach int64 `json:"Reach"`
	// Reused is set where it comes back within one pass, as a stencil does. Otherwise other code may run in between.
	Reused bool `json:"Reused"`

	Lines   int64 `json:"Lines"`
	Written int64 `json:"Written"` // those of them that must be both fetched and written back
	Used    int64 `json:"Used"`    // the bytes of them that were loaded or stored
	Early   int64 `json:"Early"`   // those of unit stride that came too soon after a jump to be prefetched
}

// Lines returns the fields that refer to Experiment.Lines.
func (w *Work) Lines() []*int {
	return []*int{&w.StrideLine, &w.ScatterLine, &w.DivideLine, &w.ChainLine, &w.BranchLine}
}

// NewWork returns that of no trips.
func NewWork() *Work {
	w := new(Work)
	for _, line := range w.Lines() {
		*line = None
	}
	return w
}

func (w *Work) counts() []*int64 {
	counts := []*int64{&w.Bursts, &w.Trips, &w.Exits, &w.Instructions, &w.Loads, &w.Stores, &w.Arithmetic, &w.Multiplies,
		&w.Calls, &w.Choices, &w.Mispredicts, &w.WorstChoice, &w.Flops, &w.Bytes, &w.IntegerDivides, &w.FixedDivides, &w.SharedDivides, &w.Strided, &w.Irregular,
		&w.Gathers, &w.Scatters}
	for i := range w.Divides {
		d := &w.Divides[i]
		counts = append(counts, &d.Double, &d.Root, &d.Single, &d.SingleRoot)
	}
	for link := range Links {
		counts = append(counts, &w.Path[link], &w.Carried[link])
	}
	return counts
}

// Plus returns the work of both, either of which may be nil. Where they describe the loop differently, the first speaks.
func (w *Work) Plus(other *Work) *Work {
	if w == nil || other == nil {
		return cmp.Or(w, other)
	}
	sum := *w
	theirs := other.counts()
	for i, count := range sum.counts() {
		*count += *theirs[i]
	}
	for i, line := range sum.Lines() {
		if *line == None {
			*line = *other.Lines()[i]
		}
	}
	sum.Uneven, sum.UnevenBytes = w.Uneven || other.Uneven, w.UnevenBytes || other.UnevenBytes
	sum.Reduction, sum.Recurrence = w.Reduction || other.Reduction, w.Recurrence || other.Recurrence
	sum.VectorBits, sum.ElementBits = max(w.VectorBits, other.VectorBits), max(w.ElementBits, other.ElementBits)
	sum.WorkingSet, sum.Stride = max(w.WorkingSet, other.WorkingSet), cmp.Or(w.Stride, other.Stride)
	sum.Transposes = w.Transposes || other.Transposes
	sum.Swappable, sum.Traffic = w.Swappable || other.Swappable, slices.Clone(w.Traffic)
	for _, t := range other.Traffic {
		sum.AddTraffic(t)
	}
	return &sum
}

// AddTraffic joins it to the entry with the same pattern, reach and reuse.
func (w *Work) AddTraffic(t Traffic) {
	key := func(t Traffic) int64 {
		if t.Reused {
			return -t.Reach
		}
		return t.Reach
	}
	at, found := slices.BinarySearchFunc(w.Traffic, t, func(a, b Traffic) int {
		return cmp.Or(cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(key(a), key(b)))
	})
	if !found {
		w.Traffic = slices.Insert(w.Traffic, at, t)
		return
	}
	kept := &w.Traffic[at]
	kept.Lines, kept.Written, kept.Used = kept.Lines+t.Lines, kept.Written+t.Written, kept.Used+t.Used
	kept.Early += t.Early
}

// isPossible checks it against a table of so many lines.
func (w *Work) isPossible(lines int) bool {
	return w.Trips > 0 && w.VectorBits >= 0 && w.ElementBits >= 0 && w.WorkingSet >= 0 &&
		!slices.ContainsFunc(w.counts(), func(count *int64) bool { return *count < 0 }) &&
		!slices.ContainsFunc(w.Lines(), func(line *int) bool { return *line != None && !within(*line, lines) }) &&
		!slices.ContainsFunc(w.Traffic, func(t Traffic) bool {
			return min(t.Reach, t.Lines, t.Written, t.Used, t.Early) < 0 || t.Pattern > Irregular
		})
}
