package xf

import (
	"cmp"
	"slices"

	"pat/internal/python"
	"pat/internal/settings"
)

// None is the index of nothing.
const None = -1

// File is what could be read of a raw file. Its indexes are in range, and its keys and values
// are as they were found, but that ElapsedNs, LastTicks and the slots leave out pauses.
type File struct {
	Header
	Size    int64 // bytes on disk
	Texts   []Text
	Modules []Module
	Events  []Event
	Threads []Thread // by number; there is at least one
	Nodes   []Node   // by ID, so a parent precedes its children
	Slots   []Slots
	Bursts  []Burst
	// These are nil in a process with no Python. The codes go by their keys.
	Interpreter *Interpreter
	PythonCodes map[uint64]*python.Code
	DeviceRecords
	DeviceLog Log
	// LifetimeNs is ElapsedNs with the pauses.
	LifetimeNs uint64
	// Damage is the first thing found wrong, as a clause about the file, or "".
	Damage string

	generated map[uint64]ID // the names of the pieces of generated code
	hints     []int32       // the index of the node, by its id over wordsPerHint
}

// Text is a text record.
type Text struct {
	ID   ID
	Key  TextKey
	Text string
}

// Module is a file that the process had loaded.
type Module struct {
	ModuleRecord
	Path string
}

// Event is a counter that was asked for.
type Event struct {
	State uint32
	Name  string
}

// Thread is a thread's record with its timeline, in the order of time.
type Thread struct {
	ThreadRecord
	ID       ID
	Timeline []TimedSample
	Log      Log
}

// Node is a node of one of a thread's trees.
type Node struct {
	ID          ID
	Kind        Kind
	Parent      int32 // index into Nodes; None for a root, and where the parent is lost
	Thread      int32 // index into Threads
	Key, Detail uint64
	Values      []int64
}

// Value returns one of the node's values, or 0 when it has no such value.
func (n *Node) Value(index int) int64 {
	if index >= len(n.Values) {
		return 0
	}
	return n.Values[index]
}

// Slots holds one thread's exact counts in one traced module.
type Slots struct {
	SlotsRecord
	Thread int32 // index into Threads
	Calls  []Count
	Loops  []LoopSlot
	// The files of the first release have neither of these.
	Counting *Counting
	Stops    []Stop // for each site

	id            ID
	callBaselines []baseline
	loopBaselines []loopBaselines
}

// Counting is struct xf_counting, less the stops.
type Counting struct {
	Price, Ballasted                    uint64
	Trials, Measured, Squares, Expected int64
}

// Stop is enum xf_stop.
type Stop uint8

// What became of a site whose counting cost too much.
const (
	Counts Stop = iota
	Removed
	NotRemovable
)

// No node is as short as this.
const wordsPerHint = 4

// makeHints spares NodeAt its search, where the nodes lie close enough for a table.
func (f *File) makeHints() {
	if len(f.Nodes) == 0 {
		return
	}
	size := min(int(f.Nodes[len(f.Nodes)-1].ID/wordsPerHint)+1, 8*len(f.Nodes)+PageSize)
	f.hints = slices.Grow(f.hints, size)[:size]
	for i := 0; i < len(f.Nodes) && int(f.Nodes[i].ID/wordsPerHint) < size; i++ {
		f.hints[f.Nodes[i].ID/wordsPerHint] = int32(i)
	}
}

// NodeAt returns the index of the node that a key names, or None.
func (f *File) NodeAt(id uint64) int32 {
	if at := id / wordsPerHint; at < uint64(len(f.hints)) {
		if i := f.hints[at]; int(i) < len(f.Nodes) && uint64(f.Nodes[i].ID) == id {
			return i
		}
	}
	low, high := 0, len(f.Nodes)
	for low < high {
		if middle := (low + high) / 2; uint64(f.Nodes[middle].ID) < id {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(f.Nodes) || uint64(f.Nodes[low].ID) != id {
		return None
	}
	return int32(low)
}

// Label returns the text that a key names.
func (f *File) Label(id uint64) string {
	if label, found := f.findLabel(id); found {
		return label
	}
	return "(name lost)"
}

func (f *File) findLabel(id uint64) (string, bool) {
	index, found := slices.BinarySearchFunc(f.Texts, id, func(t Text, id uint64) int { return cmp.Compare(uint64(t.ID), id) })
	if !found {
		return "", false
	}
	return f.Texts[index].Text, true
}

// TextsOf returns the texts of one key, in order.
func (f *File) TextsOf(key TextKey) (texts []string) {
	for _, t := range f.Texts {
		if t.Key == key {
			texts = append(texts, t.Text)
		}
	}
	return texts
}

// Text returns the first text of a key, or "".
func (f *File) Text(key TextKey) string {
	for _, t := range f.Texts {
		if t.Key == key {
			return t.Text
		}
	}
	return ""
}

// Progress is a number that grows whenever the process records a sample, or more of the file arrives.
func (f *File) Progress() uint64 {
	return f.LifetimeNs + uint64(f.Pages) + uint64(f.Ending) + uint64(f.Size)
}

// Settings returns those of the run. Of two values the later holds, as when the runtime adds the job log's absolute path.
func (f *File) Settings() settings.Values { return settings.Read(f.TextsOf(TextSetting)) }
