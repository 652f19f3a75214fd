package advice

import (
	"math"
	"slices"

	"pat/internal/experiment"
)

// team is one process's part in a region.
type team struct {
	region
	samples        []float64 // of each thread, outside the OpenMP runtime
	runtimeSamples float64   // of all threads, inside it
}

// starts tells how the threads of a process that are no workers have started teams.
type starts struct {
	serial   float64 // when none had one
	byOthers bool    // than the lead
}

func isOfTeams(m experiment.Metric) bool {
	return m >= experiment.Teams && m <= experiment.SerialTime || m == experiment.TeamQueue
}

func (rd *reader) team(region int32, threads int) *team {
	if region == none {
		region = int32(len(rd.teams) - 1)
	}
	t := &rd.teams[region]
	if len(t.samples) == 0 {
		t.samples, rd.entered = slices.Grow(t.samples, threads)[:threads], append(rd.entered, region)
		clear(t.samples)
	}
	return t
}

func (rd *reader) takeTeam(p *pe, s *site, v experiment.Value, threads []experiment.Thread) {
	amount, leads, isWorker := float64(v.Amount), v.Thread == p.thread, threads[v.Thread].Worker
	seconds := amount * rd.r.secondsOf[v.Metric]
	if v.Metric == experiment.SerialTime {
		rd.starts.serial += seconds
		return
	}
	switch t := rd.team(s.region, len(threads)); {
	case v.Metric == experiment.Teams:
		t.teams += amount
	case v.Metric == experiment.TeamEntries:
		t.entries += amount
	case v.Metric == experiment.TeamWork:
		t.work += seconds
	case v.Metric == experiment.TeamQueue:
		t.queue += seconds
	case v.Metric == experiment.TeamWait:
		if t.wait += seconds; leads {
			p.leadWait += seconds
		}
	case v.Metric == experiment.TeamTime && !isWorker:
		t.seconds += seconds
		rd.starts.byOthers = rd.starts.byOthers || !leads
	case v.Metric == experiment.TeamImbalance && !isWorker:
		t.imbalance += seconds
	}
}

// closeTeams ends a process. A thread that waits for a core in mid-body seems to have more work,
// so imbalance that such waits could explain counts only as far as the samples show it too.
func (rd *reader) closeTeams(p *pe, process int) {
	share, isTimed := rd.shareOfRun(p, process), false
	for _, index := range rd.entered {
		t := &rd.teams[index]
		most := slices.Max(t.samples)
		sampled := t.seconds * ratio(most-math.Sqrt(most)-sum(t.samples, func(n float64) float64 { return n })/t.threads(), most)
		t.sureImbalance = share * max(t.imbalance-p.mostQueued, min(t.imbalance, sampled), 0)
		t.findContention(rd.r.secondsOf[experiment.Samples])

		// A second of one thread is worth less of the run's time where several teams run side by side.
		imbalance, worth := share*t.imbalance, 1/max(p.team, t.threads())
		if t.seconds *= share; t.seconds > 0 {
			worth = min(ratio(t.seconds, t.work+t.wait), 1/t.threads())
		}
		t.queuing, t.contending, t.overhead = worth*t.queue, worth*t.contention, worth*(t.wait-t.queue)-imbalance
		p.teamWait, isTimed = p.teamWait+worth*t.wait, isTimed || t.entries > 0
		rd.regions[index].add(t.region, 1)
		*t = team{samples: t.samples[:0]}
	}
	if !isTimed && process == p.process { // samples alone tell of the waits
		p.leadWait = p.sampled[experiment.InOpenMP]
		p.teamWait = p.leadWait
	}
	rd.entered, rd.starts = rd.entered[:0], starts{}
}

// shareOfRun returns the seconds of the run that a second of a team stands for. Where several threads start teams, at
// once or in turn, the workers that they have in all say nothing of how many threads run together, so that is set too.
func (rd *reader) shareOfRun(p *pe, process int) float64 {
	if !rd.starts.byOthers {
		return 1
	}
	var all region
	p.team = 1
	for _, index := range rd.entered {
		all.add(rd.teams[index].region, 1)
		p.team = max(p.team, rd.teams[index].threads())
	}
	inRegions := min(rd.r.Processes[process].Elapsed.Seconds()-rd.starts.serial, all.seconds)
	if inRegions <= 0 {
		return 1
	}
	p.team = max(p.team, (all.work+all.wait)/inRegions)
	return inRegions / all.seconds
}

// findContention corrects a team's work. Handing out tasks and chunks is timed as work, and shows only as
// samples in the runtime, beyond those that the timed waits and chance can explain.
func (t *team) findContention(interval float64) {
	sure := interval * (t.runtimeSamples - 2*math.Sqrt(t.runtimeSamples))
	t.contention = min(max(sure-t.wait, 0), t.work)
	t.work, t.wait = t.work-t.contention, t.wait+t.contention
}
