// Package relocate copies functions into new code, with probes around them and their loops.
//
// It knows nothing of ELF structure. Prepare does all that needs no address, so that the caller
// can choose where the three new segments go by their sizes. Place then fills in the addresses.
package relocate

import (
	"context"
	"errors"

	"pat/internal/object/flow"
	"pat/internal/probe"
)

// Request says what to trace in one file.
type Request struct {
	Functions []Function
	Loops     []Loop
	TimeAll   bool // give a timed path even to functions that are plainly too short for it
}

// Function is a function to trace. Its cold parts are found from the code.
type Function struct {
	Entry flow.Addr
	Body  bool // it is an OpenMP body
}

// Loop is a loop to trace. Its function need not be traced.
type Loop struct {
	Header flow.Addr
	Named  bool // the user asked for it, so its trips are counted whatever that costs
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
	Lowest, Highest flow.Addr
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
	// The parts of ReadOnly, in order. The first two replace the file's own, and cover the old code too.
	FrameHeader Extent // .eh_frame_hdr, for PT_GNU_EH_FRAME
	Frames      Extent // .eh_frame
	Tables      Extent // exception tables and switch tables

	Patches []Patch
	Copies  []Copy
	Map     probe.Map
}

// Extent is a range of addresses.
type Extent struct {
	Address flow.Addr
	Size    uint64
}

// Patch replaces bytes of the old code.
type Patch struct {
	Address flow.Addr
	Bytes   []byte
}

// Copy is the new home of a function or of its cold part, and deserves a symbol.
type Copy struct {
	Extent
	Original flow.Addr // 0 for the code that all probes share
}

// Prepare copies the requested code. What cannot be traced is a refusal, not an error.
func Prepare(ctx context.Context, image *flow.Image, request Request, progress func(done, total int)) (*Plan, error) {
	return nil, errors.ErrUnsupported
}

// Place gives the plan its addresses. The id, which must not be 0, is what raw files will give as the module's plan.
// It fails when the addresses are too far from the old code.
func (p *Plan) Place(at Addresses, id uint64) (*Output, error) {
	return nil, errors.ErrUnsupported
}
