package convert

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/tables"
	"pat/sampler/xf"
)

// The keys of KindMessages and KindCommunicator hold two numbers.
func halves(key uint64) (high, low int) { return int(key >> 32), int(uint32(key)) }

func (r *recording) belowMessages(parent experiment.ContextID, n *xf.Node) experiment.ContextID {
	bin, peerPlusOne := halves(n.Key)
	if bin > len(experiment.SizeBins) || peerPlusOne > experiment.MaxPEs {
		r.raw.Damaged("it holds messages in size bin %d to rank %d", bin, peerPlusOne-1)
		return parent
	}
	return r.Context(r.Context(parent, experiment.KindSize, bin), experiment.KindPeer, peerPlusOne-1)
}

func (r *recording) addMessages(node int32, n *xf.Node) {
	r.add(n.Thread, r.contextOf(node), experiment.Messages, n.Value(xf.MessageCount))
	r.add(n.Thread, r.contextOf(node), experiment.BytesSent, n.Value(xf.MessageBytes))
}

func (r *recording) belowCommunicator(parent experiment.ContextID, n *xf.Node) experiment.ContextID {
	if r.Contexts[parent].Kind != experiment.KindFunction {
		r.raw.Damaged("it holds the ranks of a collective, but not the call")
		return parent
	}
	digest, _ := halves(n.Key)
	return r.Context(parent, experiment.KindCommunicator, digest%math.MaxInt32)
}

// addRates offers this process's time in each collective as the least of all.
func (r *recording) addRates() {
	var rates []experiment.Rate
	indexes := map[experiment.ContextID]int{}
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind != xf.KindCommunicator || n.Value(xf.Calls) <= 0 {
			continue
		}
		context := r.contextOf(int32(i))
		if r.Contexts[context].Kind != experiment.KindCommunicator {
			continue
		}
		_, size := halves(n.Key)
		index := experiment.Intern(indexes, &rates, context, experiment.Rate{Context: context, Size: size, PEs: 1})
		rate := &rates[index]
		rate.Calls = amount(uint64(rate.Calls + n.Value(xf.Calls)))
		rate.Time = amount(uint64(rate.Time + int64(r.duration(r.ticksLeft(int32(i))))))
	}
	for _, rate := range rates {
		r.Rate(rate)
	}
}

func (r *recording) isMPICall(call *xf.Node) bool {
	return experiment.GroupActivity(r.raw.Label(call.Detail)).IsMPI()
}

// aboveBindings leaves out the frames of a Fortran or C++ binding, so that a call's caller is the program.
// To coarrays, their whole runtime is a binding. It is mostly linked in, so it is known by its entry points.
func (b *batch) aboveBindings(context experiment.ContextID) experiment.ContextID {
	for at := context; at != experiment.Root; at = b.Contexts[at].Parent {
		if c := b.Contexts[at]; c.Kind == experiment.KindFunction && experiment.IsCoarrayRoutine(b.Functions[c.Ref].Name) {
			context = c.Parent
		}
	}
	for at := context; at != experiment.Root; at = b.Contexts[at].Parent {
		if c := b.Contexts[at]; c.Kind == experiment.KindFunction {
			module := b.Modules[b.Functions[c.Ref].Module]
			if module.Executable || !tables.IsMPILibrary(module.Path) {
				break
			}
			context = c.Parent
		}
	}
	return context
}

// withinMPI gives the samples inside an MPI call to the function that its time goes to. Their own frames
// may go by another name: a Fortran binding's, or MPI_Barrier for the barrier of PAT_RT_MPI_SYNC. So may those of a
// device's driver.
func (r *recording) withinMPI(above *stack, call *xf.Node) *stack {
	if group := r.raw.Label(call.Detail); !r.isMPICall(call) && group != experiment.GroupOpenCL && group != experiment.GroupCUDA {
		return above
	}
	return stackAt(r.belowWrapped(above.callee, call), above.caller)
}

// untimedMPICalls returns a node for each MPI function that came too fast to time, by its name.
func (r *recording) untimedMPICalls() map[string]*xf.Node {
	calls := map[string]*xf.Node{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindCall && n.Value(xf.Untimed) > 0 && r.isMPICall(n) {
			calls[r.raw.Label(n.Key)] = n
		}
	}
	return calls
}

// callAround returns the one of some calls that a sample lies in, though no wrapper is on its stack. A repeated poll leaves
// none there, and has its time from the runtime. A Fortran binding works around the wrapper, often for longer than a poll takes.
func (r *recording) callAround(node int32, calls map[string]*xf.Node) (call *xf.Node, inBinding bool) {
	for len(calls) > 0 && node != xf.None && r.raw.Nodes[node].Kind == xf.KindFrame {
		f := r.instructionOf(xf.Code(r.raw.Nodes[node].Key)).function
		if f == nil || f.binary.group == experiment.GroupUser {
			break
		}
		if call := calls[f.mpiName]; call != nil {
			return call, !strings.HasSuffix(f.Name, f.mpiName)
		}
		node = r.raw.Nodes[node].Parent
	}
	return nil, false
}

func (r *recording) noteUnwrappedMPI() {
	if r.process.Ending == experiment.Detached {
		return
	}
	isMPI := func(b *binary) bool { return b != nil && b.isMPI }
	isWrappers := func(b *binary) bool { return b != nil && filepath.Base(b.path) == "libpat-mpi.so" }
	if slices.ContainsFunc(r.modules, isMPI) && !slices.ContainsFunc(r.modules, isWrappers) {
		r.Note(experiment.UnwrappedMPI, "MPI was loaded without Pat's wrappers, so its calls and messages were not counted. "+
			"For a program that loads MPI as it runs, give -g mpi to pat-run or pat-build.", r.pe)
	}
}
