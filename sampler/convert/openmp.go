package convert

import (
	"pat/internal/experiment"
	"pat/internal/object"
	"pat/sampler/xf"
)

// team is all the teams of one size that one node of a region started.
type team struct {
	region  int32
	starter int32   // the share of the thread that started them, or None
	shares  []int32 // that one included
}

// addRegions converts the times of OpenMP regions. They lie on whole stacks, in a traced run too.
func (r *recording) addRegions() {
	teams, nested := r.findTeams()
	if len(teams) == 0 {
		return
	}
	parallel := make([]float64, len(r.process.Threads))
	for _, t := range teams {
		if t.starter != xf.None {
			starter := &r.raw.Nodes[t.starter]
			parallel[starter.Thread] += r.ticksOf(starter, xf.Ticks) - nested[t.starter]
			r.addTeam(t, nested)
		}
	}
	// Several of the program's own threads may start teams, at once or in turn.
	var most, all float64
	for thread, ticks := range parallel {
		if !r.process.Threads[thread].Worker {
			most, all = max(most, ticks), all+ticks
		}
	}
	inRegions := min(max(r.ticksInRegions(), most), all)
	r.add(0, experiment.Root, experiment.SerialTime, int64(max(r.process.Elapsed-r.duration(inRegions), 0)))
}

// ticksInRegions is the time that any region was open.
func (r *recording) ticksInRegions() float64 {
	var ticks int64
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindShare {
			ticks += n.Value(xf.ParallelTicks)
		}
	}
	return r.ticksOf(&xf.Node{Values: []int64{ticks}}, 0)
}

// findTeams also returns, for each share, the ticks of the regions that were started inside it.
func (r *recording) findTeams() (teams []*team, nested map[int32]float64) {
	nested = map[int32]float64{}
	byKey, unmeasured := map[[2]uint64]*team{}, map[uint64]bool{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindParallel {
			unmeasured[uint64(n.ID)] = true
		}
	}
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind != xf.KindShare {
			continue
		}
		region := r.raw.NodeAt(n.Key)
		if region == xf.None || r.raw.Nodes[region].Kind != xf.KindParallel {
			continue
		}
		// A team that began in a pause has time and no call.
		if delete(unmeasured, n.Key); n.Value(xf.Calls) <= 0 && r.ticksOf(n, xf.Ticks)+r.ticksOf(n, xf.WorkTicks) == 0 {
			continue
		}
		t := byKey[[2]uint64{n.Key, n.Detail}]
		if t == nil {
			t = &team{region: region, starter: xf.None}
			byKey[[2]uint64{n.Key, n.Detail}], teams = t, append(teams, t)
		}
		t.shares = append(t.shares, int32(i))
		if n.Thread == r.raw.Nodes[region].Thread {
			t.starter = int32(i)
			nested[r.raw.NodeAt(r.raw.Nodes[region].Detail)] += r.ticksOf(n, xf.Ticks)
		}
	}
	if len(unmeasured) > 0 && len(teams) == 0 || len(unmeasured) > 1 {
		r.Note(experiment.MissingRegions, "OpenMP regions ran that were not measured, and their workers' stacks have no callers. "+
			"LLVM's runtime serves one tool at a time: run with no other OMPT tool, and with OMP_TOOL unset.", r.pe)
	}
	return teams, nested
}

func (r *recording) addTeam(t *team, nested map[int32]float64) {
	context, starter := r.regionContext(&r.raw.Nodes[t.region]), &r.raw.Nodes[t.starter]
	calls, wall := starter.Value(xf.Calls), r.ticksOf(starter, xf.Ticks)
	add := func(thread int32, metric experiment.Metric, ticks float64, isEstimate bool) {
		amount := int64(r.duration(max(ticks, 0)))
		r.addValue(experiment.Value{Amount: amount, Context: context, Thread: thread, Metric: metric, Estimated: isEstimate})
	}
	var working, workingOrQueuing balance
	for _, share := range t.shares {
		n := &r.raw.Nodes[share]
		// A thread that was in only some of the teams is taken to have been in average ones.
		entries, work := n.Value(xf.Calls), r.ticksOf(n, xf.WorkTicks)
		briefQueue := min(float64(max(n.Value(xf.BriefQueueTicks), 0)), work)
		brief := min(float64(max(n.Value(xf.BriefWaitTicks), 0))+briefQueue, work)
		work -= brief
		present := wall * float64(max(entries, 1)) / float64(max(calls, 1))
		r.add(n.Thread, context, experiment.TeamEntries, entries)
		add(n.Thread, experiment.TeamWork, work-nested[share], brief > work/100)
		add(n.Thread, experiment.TeamWait, present-work, entries != calls || brief > (present-work)/100)
		queue := min(r.ticksOf(n, xf.QueueTicks)+briefQueue, present-work)
		add(n.Thread, experiment.TeamQueue, queue, briefQueue > queue/100)
		working.add(work, present)
		workingOrQueuing.add(work+queue, present)
	}
	r.add(starter.Thread, context, experiment.Teams, calls)
	add(starter.Thread, experiment.TeamTime, wall-nested[t.starter], false)
	// A thread that a lock keeps from its work has not been given less.
	imbalance := min(working.excess(), workingOrQueuing.excess())
	add(starter.Thread, experiment.TeamImbalance, wall*imbalance, uint64(len(t.shares)) != starter.Detail)
}

// balance compares the shares of their time in a team for which its threads were busy.
type balance struct{ busy, present, most float64 }

func (b *balance) add(busy, present float64) {
	if present > 0 {
		b.busy, b.present, b.most = b.busy+busy, b.present+present, max(b.most, min(busy/present, 1))
	}
}

func (b *balance) excess() float64 { return b.most - b.busy/max(b.present, 1) }

// regionContext is where the samples of a region's body lie.
func (r *recording) regionContext(region *xf.Node) experiment.ContextID {
	p := *r.instructionOf(xf.Code(region.Key))
	if p.function == nil {
		return experiment.Root
	}
	// The key may be the call that started the region. And in a stripped file, only the run tells that a function is a body.
	if p.body == nil || p.body.address != p.address {
		if started := p.function.binary.bodyStartedAt(&p); started != nil {
			p = *started
		} else {
			p.body = &body{address: p.address, line: p.line}
		}
	}
	return r.belowBody(r.ownerOf(r.stackOf(region.Parent), &p), &p)
}

// bodyStartedAt finds the body whose directive is at the line of a call, or nil.
func (b *binary) bodyStartedAt(call *instruction) *instruction {
	if b.file == nil || call.line == (object.Place{}) {
		return nil
	}
	host, _ := b.file.FunctionAt(call.address)
	owners := []*object.Function{host}
	if len(call.inlines) > 0 {
		owners = append(b.file.Find(call.inlines[len(call.inlines)-1].Symbol), host)
	}
	for _, owner := range owners {
		for i := 0; owner != nil && i < len(owner.Parts); i++ {
			if part := owner.Parts[i]; part.Kind == object.Parallel && b.file.Opening(part.Start) == call.line {
				p := &instruction{address: part.Start}
				b.describe(p)
				return p
			}
		}
	}
	return nil
}

// isTeamWait says whether a sleep with no frame of the runtime above it lies in a wait that its team has timed.
func (r *recording) isTeamWait(w wait) bool {
	group := r.raw.Label(uint64(r.raw.Nodes[w.node].Value(xf.WaitGroup)))
	return (group == experiment.GroupOpenMP && w.metric != experiment.LockWait) || (w.metric == experiment.LockWait && r.isInRegion(w.context))
}

func (r *recording) isInRegion(context experiment.ContextID) bool {
	for ; context != experiment.Root; context = r.Contexts[context].Parent {
		if r.Contexts[context].Kind == experiment.KindParallel {
			return true
		}
	}
	return false
}
