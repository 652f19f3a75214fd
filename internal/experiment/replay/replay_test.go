package replay

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/testkit"
)

const ms, µs = time.Millisecond, time.Microsecond

// job is made-up logs, on true clocks until a test bends them.
type job struct {
	*experiment.Builder
	events map[[2]int][]experiment.Event // by process and thread
}

func newJob(pes, threads int) *job {
	j := &job{experiment.NewBuilder(), map[[2]int][]experiment.Event{}}
	j.Run = experiment.Run{Mode: experiment.Sampled, PEs: pes, Start: time.Unix(1e9, 0)}
	for pe := range pes {
		j.Processes = append(j.Processes, experiment.Process{PE: pe, Start: j.Run.Start, Threads: make([]experiment.Thread, threads)})
	}
	return j
}

func (j *job) context(name string) experiment.ContextID {
	return j.Context(experiment.Root, experiment.KindFunction, j.Function(experiment.Function{Name: name, Line: experiment.None,
		Module: j.Module(experiment.Module{Executable: true})}))
}

func (j *job) add(pe, thread int, kind experiment.EventKind, name string, start, end time.Duration, details ...experiment.Event) {
	for _, e := range slices.Concat([]experiment.Event{{Kind: kind}}, details) {
		e.Start, e.Length, e.Context = start, end-start, j.context(name)
		j.events[[2]int{pe, thread}] = append(j.events[[2]int{pe, thread}], e)
	}
	j.Processes[pe].Elapsed = max(j.Processes[pe].Elapsed, end)
}

func (j *job) call(pe int, name string, start, end time.Duration, details ...experiment.Event) {
	j.add(pe, 0, experiment.Call, name, start, end, details...)
}

func message(kind experiment.EventKind, peer int, request uint64, amount int64) experiment.Event {
	return experiment.Event{Kind: kind, Amount: amount, Envelope: experiment.Envelope{Peer: int32(peer), Request: request}}
}

func collective(operation experiment.Operation, root, size int32) experiment.Event {
	return experiment.Event{Kind: experiment.Collective, Amount: 8, Envelope: experiment.Envelope{Operation: operation, Peer: root, Size: size}}
}

// analyse returns the values by "metric function".
func (j *job) analyse(t *testing.T) map[string]time.Duration {
	var block experiment.MemoryBlock
	for pe, p := range j.Processes {
		block = append(block, experiment.Measurements{Process: pe})
		for thread := range p.Threads {
			if events := j.events[[2]int{pe, thread}]; events != nil {
				block[pe].Logs = append(block[pe].Logs, experiment.LogOf(int32(thread), events...))
			}
		}
	}
	j.Blocks = []experiment.Block{block}
	sums := map[string]time.Duration{}
	for _, m := range testkit.Must(Analyse(t.Context(), j.Builder, testkit.Must(j.Logs()), func(int, int) {})) {
		owners := j.Attribute(false)
		for _, v := range m.Values {
			sums[v.Metric.Info().Name+" "+j.Name(owners.Frame(v.Context))] += time.Duration(v.Amount)
		}
	}
	testkit.Must(0, j.Check())
	return sums
}

func (j *job) messages(t *testing.T) (all []Message) {
	testkit.Must(0, Messages(t.Context(), j.Experiment, func(m Message) { all = append(all, m) }))
	return all
}

func wantSums(t *testing.T, got, want map[string]time.Duration) {
	t.Helper()
	for _, sums := range []map[string]time.Duration{got, want} {
		for name := range sums {
			if got[name] != want[name] {
				t.Errorf("%s is %v, not %v", name, got[name], want[name])
			}
		}
	}
}

func TestWaitsAndPathOfKnownCalls(t *testing.T) {
	j := newJob(3, 1)
	j.call(0, "first", 0, 10*ms)
	j.call(0, "Ssend", 10*ms, 31*ms, message(experiment.Send, 1, 0, 8))
	j.call(0, "Bcast", 31*ms, 61*ms, collective(experiment.Bcast, 2, 3))
	j.call(0, "last", 61*ms, 70*ms)

	j.call(1, "slow", 0, 30*ms)
	j.call(1, "Recv", 30*ms, 32*ms, message(experiment.Receive, 0, 0, 8))
	j.call(1, "Send", 32*ms, 33*ms, message(experiment.Send, 2, 0, 8))
	j.call(1, "Bcast", 33*ms, 62*ms, collective(experiment.Bcast, 2, 3))

	j.call(2, "Irecv", 0, 1*ms, message(experiment.Post, experiment.None, 1, 0))
	j.call(2, "overlapped", 1*ms, 5*ms)
	j.call(2, "Wait", 5*ms, 35*ms, message(experiment.Receive, 1, 1, 8))
	j.call(2, "root", 35*ms, 60*ms)
	j.call(2, "Bcast", 60*ms, 61*ms, collective(experiment.Bcast, 2, 3))
	wantSums(t, j.analyse(t), map[string]time.Duration{
		"exact_late_receiver Ssend": 20 * ms, "exact_late_sender Wait": 27 * ms, "exact_late_member Bcast": 29*ms + 27*ms,
		"critical_path slow": 30 * ms, "critical_path Recv": 2 * ms, "critical_path Wait": 3 * ms, "critical_path root": 25 * ms,
		"critical_path Bcast": 1 * ms, "critical_path last": 9 * ms,
	})
}

// A loop of polls waits, with its sleeps, unless it mostly works.
func TestPollingLoops(t *testing.T) {
	for between, want := range map[experiment.EventKind]time.Duration{experiment.Sleep: 50 * ms, experiment.Sample: 0} {
		j := newJob(2, 1)
		for i := range time.Duration(6) {
			j.call(0, "MPI_Test", 10*i*ms, 10*i*ms+µs)
			j.events[[2]int{}] = append(j.events[[2]int{}],
				experiment.Event{Kind: between, Start: 10 * (i + 1) * ms, Amount: int64(10*ms - µs), Context: j.context("loop")})
		}
		j.call(0, "MPI_Test", 60*ms, 61*ms, message(experiment.Receive, 1, 0, 8))
		j.call(1, "slow", 0, 50*ms)
		j.call(1, "Send", 50*ms, 51*ms, message(experiment.Send, 0, 0, 8))
		if sums := j.analyse(t); sums["exact_late_sender MPI_Test"] != want || sums["critical_path slow"] != want {
			t.Errorf("with events of kind %d between the polls: %v", between, sums)
		}
	}
}

// Both ends are posted at once, but a large message moves only when the second rank is back in MPI.
func TestWaitsForProgress(t *testing.T) {
	for bytes, want := range map[int64]time.Duration{8: 0, 1 << 20: 29 * ms, 1 << 30: 0} {
		for away, metric := range []string{"exact_late_sender", "exact_late_receiver"} {
			j := newJob(2, 1)
			ends := []experiment.Event{message(experiment.Complete, 1, 1, bytes), message(experiment.Receive, 0, 1, bytes)}
			j.call(0, "Isend", 0, ms, message(experiment.Send, 1, 1, bytes))
			j.call(1, "Irecv", 0, ms, message(experiment.Post, 0, 1, 0))
			j.call(away, "work", ms, 30*ms)
			j.call(away, "Late", 30*ms, 31*ms, ends[away])
			j.call(1-away, "Wait", ms, 32*ms, ends[1-away])
			if sums := j.analyse(t); sums[metric+" Wait"] != want || sums["critical_path work"] != want {
				t.Errorf("with %d bytes, and rank %d away: %v", bytes, away, sums)
			}
		}
	}
}

func TestPathGoesThroughTheSlowestWorker(t *testing.T) {
	j := newJob(1, 3)
	j.Processes[0].Threads[1].Worker = true
	j.call(0, "serial", 0, 10*ms)
	j.add(0, 0, experiment.Team, "region", 10*ms, 51*ms)
	j.add(0, 0, experiment.TeamHalt, "wait", 20*ms, 51*ms)
	j.add(0, 1, experiment.TeamPart, "region", 10*ms, 50*ms)
	j.add(0, 1, experiment.Call, "heavy", 11*ms, 50*ms)
	j.add(0, 2, experiment.TeamPart, "region", 10*ms, 30*ms)
	j.add(0, 2, experiment.Call, "light", 11*ms, 30*ms)
	wantSums(t, j.analyse(t), map[string]time.Duration{
		"critical_path serial": 10 * ms, "critical_path region": 1 * ms, "critical_path heavy": 39 * ms, "critical_path wait": 1 * ms})
}

func TestMessagesMatchAcrossPausesAndMissingRanks(t *testing.T) {
	j := newJob(3, 1) // the last has no log
	for i := range time.Duration(5) {
		j.call(0, "Send", 10*i*ms, (10*i+1)*ms, message(experiment.Send, 1, 0, int64(i)))
	}
	j.call(0, "Recv", 50*ms, 51*ms, message(experiment.Receive, 2, 0, 0))
	j.call(0, "Barrier", 60*ms, 71*ms, collective(experiment.Barrier, experiment.None, 3))
	j.call(1, "Recv", 25*ms, 32*ms, message(experiment.MissedReceives, 0, 0, 3), message(experiment.Receive, 0, 0, 3))
	j.call(1, "Recv", 39*ms, 42*ms, message(experiment.Receive, 0, 0, 4))
	j.call(1, "Barrier", 70*ms, 71*ms, collective(experiment.Barrier, experiment.None, 3))
	sums := j.analyse(t)
	if got := *j.Run.Trace; got != (experiment.Trace{Messages: 2, Unmatched: 4}) || sums["exact_late_sender Recv"] != 6*ms ||
		sums["exact_late_member Barrier"] != 10*ms {
		t.Errorf("%+v, with %v", got, sums)
	}
	j.Experiment = j.Between(35*ms, 45*ms)
	if all := j.messages(t); len(all) != 1 || all[0].Bytes != 4 {
		t.Errorf("a span has %+v", all)
	}
}

// halo has ranks in a ring, which work for random times and then exchange with both neighbours. It returns their waiting.
func (j *job) halo(steps int, random *rand.Rand) (waited time.Duration) {
	const latency = 2 * µs
	pes := len(j.Processes)
	now := make([]time.Duration, pes)
	for range steps {
		for pe := range now {
			now[pe] += time.Duration(random.Int64N(int64(ms)))
		}
		sent := slices.Clone(now)
		for pe := range now {
			left, right := (pe+pes-1)%pes, (pe+1)%pes
			last := max(sent[left], sent[right], sent[pe])
			now[pe], waited = last+latency+time.Duration(random.Int64N(int64(latency))), waited+last-sent[pe]
			j.call(pe, "Sendrecv", sent[pe], now[pe], message(experiment.Send, left, 0, 8), message(experiment.Send, right, 0, 8),
				message(experiment.Receive, left, 0, 8), message(experiment.Receive, right, 0, 8))
		}
	}
	return waited
}

func TestClocksArePutRight(t *testing.T) {
	const pes, steps = 6, 3000
	for name, c := range map[string]struct {
		offset time.Duration
		drift  float64
		bend   time.Duration // what the clock has gained by the middle of the run, and loses again
	}{
		"true": {}, "offset": {offset: 3 * ms}, "hours": {offset: 5 * time.Hour}, "drift": {drift: 2e-4},
		"both": {offset: 40 * ms, drift: -1e-3}, "wander": {offset: ms, drift: 1e-5, bend: 50 * µs},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			j := newJob(pes, 1)
			waited := j.halo(steps, random)
			for pe := range j.Processes {
				p, share := &j.Processes[pe], random.Float64()
				read := func(t time.Duration) time.Duration {
					x := float64(t) / float64(p.Elapsed)
					return t + time.Duration(share*(c.drift*float64(t)+4*x*(1-x)*float64(c.bend)))
				}
				for i, e := range j.events[[2]int{pe, 0}] {
					j.events[[2]int{pe, 0}][i].Start, j.events[[2]int{pe, 0}][i].Length = read(e.Start), read(e.End())-read(e.Start)
				}
				p.Start, p.Elapsed = p.Start.Add(time.Duration(share*float64(c.offset))), read(p.Elapsed)
			}
			got := j.analyse(t)["exact_late_sender Sendrecv"]
			if (got-waited).Abs() > waited/100 || name == "true" && (got != waited || *j.Run.Trace != experiment.Trace{Messages: 2 * pes * steps}) {
				t.Errorf("the waiting is %v, not %v, with %+v", got, waited, j.Run.Trace)
			}
			if c.bend == 0 && j.Run.Trace.Stepped > 10*µs {
				t.Errorf("steady clocks took steps: %+v", j.Run.Trace)
			}
			all := j.messages(t)
			soonest := slices.MinFunc(all, func(a, b Message) int { return cmp.Compare(a.Receive.End-a.Send.Start, b.Receive.End-b.Send.Start) })
			if len(all) != 2*pes*steps || soonest.Receive.End <= soonest.Send.Start {
				t.Errorf("of %d messages, the soonest is %+v", len(all), soonest)
			}
		})
	}
}

// A sender that needs nothing of its receiver must not run far ahead of it.
func TestFewMessagesAreInMemory(t *testing.T) {
	const senders, each = 4, 20_000
	j := newJob(senders+1, 1)
	for i := range time.Duration(senders * each) {
		from := int(i%senders) + 1
		j.call(from, "Send", 4*i, 4*i+1, message(experiment.Send, 0, 0, 8))
		j.call(0, "Recv", 4*i, 4*i+2, message(experiment.Receive, from, 0, 8))
	}
	j.analyse(t)
	most, r := 0, &replay{e: j.Experiment}
	r.onMessage = func(Message) { most = max(most, r.ranks[1].underWay) }
	if testkit.Must(0, r.run(t.Context(), testkit.Must(j.Logs()))); r.matched != senders*each || most > each/10 {
		t.Errorf("%d messages match, and %d of one rank's were held at once", r.matched, most)
	}
}
