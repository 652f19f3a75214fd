package advice

import (
	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

func isCollective(c call) bool   { return c.isCollective }
func isPointToPoint(c call) bool { return c.activity == experiment.InMPI && !c.isCollective }

func callTime(c call) float64    { return c.seconds }
func callWait(c call) float64    { return c.waiting }
func timeAndWait(c call) float64 { return c.seconds + c.waiting }
func callBytes(c call) float64   { return c.bytes }
func smallCount(c call) float64  { return c.smallMessages }

// communication is the time in MPI that even the busiest PE has, less what a partner's wait for a core could explain.
func (r *run) communication() float64 {
	seconds := r.mean.mpi + r.mean.mpiWait - r.imbalance()
	if len(r.pes) > 1 {
		seconds -= r.most(func(p *pe) float64 { return p.lag })
	}
	return max(seconds, 0)
}

func (r *run) imbalance() float64 {
	return r.most(func(p *pe) float64 { return p.useful() }) - r.mean.useful()
}

// collectiveTime takes in the waits that fall on each rank in turn.
func (r *run) collectiveTime() float64 {
	calls := filter(r.calls, isCollective)
	return min(sum(calls, callTime)+max(sum(calls, callWait)-r.imbalance(), 0), r.communication())
}

func (r *run) latency() float64 {
	calls := filter(r.calls, isPointToPoint)
	small := sum(calls, smallCount)
	if small < manyMessages {
		return 0
	}
	share := small / sum(calls, func(c call) float64 { return c.messages })
	return min(share*min(sum(calls, callTime), r.mean.mpi+r.mean.mpiWait-r.imbalance()), r.stretch*small*messageCost)
}

func smallMessages(r *run) *document.Finding {
	if r.latency() <= 0 {
		return nil
	}
	calls := filter(r.calls, isPointToPoint)
	worst := largest(calls, smallCount)
	return &document.Finding{Title: "Many small messages", Seconds: r.latency(), Place: r.place(worst.spot),
		Text: sprintf("%s messages%s are under %s. This %s sends %s of them, with %s on average.", count(sum(calls, smallCount)),
			r.each(), size(smallMessage), worst.name, percent(worst.smallMessages/sum(calls, smallCount)),
			size(ratio(worst.bytes, worst.messages))),
		Advice: "Pack what goes to one rank into one message.", Command: r.report("-O mpi_sm_callers")}
}

func collectives(r *run) *document.Finding {
	const slowCall, littleData = 1e-3, 64 << 10
	const takesTurns = "Most of that is waiting, for a rank that changes from call to call. Even out the work between calls."
	calls := filter(r.calls, isCollective)
	worst := largest(calls, timeAndWait)
	if worst.calls == 0 || r.areTurns(r.collectiveTime()) {
		return nil
	}
	each, bytes := timeAndWait(worst)/worst.calls, worst.bytes/worst.calls
	f := &document.Finding{Title: "Time in " + worst.name, Seconds: r.collectiveTime(), Place: r.place(worst.spot),
		Text: sprintf("Collectives take %s of the run. This one takes %s, in %s calls%s of %s and %s each.",
			r.ofRun(sum(calls, timeAndWait)), r.ofRun(timeAndWait(worst)), count(worst.calls), r.each(), size(bytes),
			duration(each)),
		Advice:  "Send less data, or overlap it with work through the non-blocking form.",
		Command: r.report("-O mpi_coll_callers")}
	switch {
	case !table.IsCollective(worst.name) && worst.waiting <= worst.seconds: // a fence, or the wait for a non-blocking one
		f.Advice, f.Command = "Start the transfer sooner, do more work before this call, or make it less often.", r.report("-O mpi_time")
	case !table.IsCollective(worst.name):
		f.Advice, f.Command = takesTurns, r.report("-O mpi_time")
	case bytes >= littleData:
	case each < slowCall:
		f.Advice = "Call it less often, combine several calls in one, or overlap it with work through the non-blocking form."
	case worst.waiting > worst.seconds:
		f.Advice = takesTurns
	case !r.Run.Settings.Flag("PAT_RT_MPI_SYNC"):
		f.Advice = "That is long for so little data, so the ranks may arrive at different times. Measure their wait."
		f.Command = "export PAT_RT_MPI_SYNC=1"
	}
	return f
}

func mpiWaits(r *run) *document.Finding {
	calls := filter(r.calls, isPointToPoint)
	worst := largest(calls, callTime)
	if worst.calls == 0 || r.areTurns(sum(calls, callTime)) {
		return nil
	}
	f := &document.Finding{Title: "Time in " + worst.name, Place: r.place(worst.spot),
		Seconds: min(sum(calls, callTime), r.communication()-r.collectiveTime()) - r.latency() - max(r.explainedWait()-r.imbalance(), 0),
		Text: sprintf("Sends, receives and waits take %s of the run, for %s%s. This call takes %s.",
			r.ofRun(sum(calls, callTime)), size(sum(calls, callBytes)), r.each(), r.ofRun(worst.seconds)),
		Advice:  "Post receives early, send with MPI_Isend, and compute before you wait. Look for ranks that take turns.",
		Command: r.report("-O callers+src -s gr=MPI")}
	if r.hasExchanges() {
		waiting := r.overPEs(func(p *pe) float64 { return p.messageWait })
		f.Text += sprintf(" Of their time, %s is waiting for the partner, and the rest is transfer.", percent(min(ratio(waiting, sum(calls, callTime)), 1)))
		if f.Table, f.Command = "mpi_wait", r.report("-O mpi_wait"); waiting < sum(calls, callTime)/2 {
			f.Advice = "Send less data, or overlap it with work: post receives early, send with MPI_Isend, and compute before you wait."
		}
	}
	if away := ratio(r.sentAway, r.sent); away > 0.25 && len(r.pes) > len(r.nodes) {
		f.Advice += sprintf(" %s of the bytes go to another node, which a better placement may cut.", percent(away))
		f.Command = r.report("-O mpi_rank_order")
	}
	return f
}
