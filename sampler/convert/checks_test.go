package convert

import (
	"math/rand/v2"
	"testing"
	"time"

	"pat/sampler/xf"
)

const second = uint64(time.Second)

// soundRun spends 100 s in one thread: 60 in a timed call of hot, 30 in main, and 10 asleep. A test spoils one of its numbers.
type soundRun struct {
	thread                       xf.ThreadRecord
	processCPU                   uint64
	hotTicks, hotSamples, inMain int64
	asleep, asleepInHot          int64
	atEnd                        int64
}

func newSoundRun() soundRun {
	return soundRun{thread: xf.ThreadRecord{Lives: 1, ElapsedNs: 100 * second, CPUNs: 90 * second}, processCPU: 90 * second,
		hotTicks: 60_000, hotSamples: 6000, inMain: 3000, asleep: int64(10 * second)}
}

func (s soundRun) of(app *image) *madeUpRun {
	r := newRun(app)
	r.ElapsedNs, r.LastTicks, r.UserNs = 100*second, firstTick+100_000, s.processCPU
	root := r.newThread(s.thread)
	hot := root.site(0, 1, s.hotTicks)
	main := root.frames("main", s.inMain)
	inHot := main.frames("hot", 0).within(hot, s.hotSamples)
	r.Flags |= xf.Waits
	root.node(xf.KindWait, uint64(main.id), r.label("sleep")<<32, int64(xf.CauseSleep), 0, s.asleep, 1)
	root.node(xf.KindWait, uint64(inHot.id), r.label("sleep")<<32, int64(xf.CauseSleep), 0, s.asleepInHot, 1)
	root.node(xf.KindCut, xf.CutThreadEnded, 0, s.atEnd)
	root.counts(1)
	return r
}

func TestMismatchesAreNotedWithTheirSize(t *testing.T) {
	app := newImage(t, "app", "main hot").traced("hot")
	for want, spoil := range map[string]func(*soundRun){
		"the first thread of process 100 lived for 120.00 s, in a run of 100.00 s": func(s *soundRun) { s.thread.ElapsedNs = 120 * second },
		"ran for 90.00 s and waited 20.00 s for a core, in a life of 100.00 s":     func(s *soundRun) { s.thread.RunnableNs = 20 * second },
		"took 11,740.00 s, in a run of 100.00 s":                                   func(s *soundRun) { s.hotTicks = 11_740_000 },
		"they stand for 9.00 s (10%) more than the CPU time":                       func(s *soundRun) { s.inMain += 900 },
		"Samples are missing for 9.00 s (10%) of the CPU time":                     func(s *soundRun) { s.inMain -= 900 },
		"Samples came late for 9.00 s (10%) of the CPU time":                       func(s *soundRun) { s.inMain, s.atEnd = 2100, 900 },
		"Threads that Pat did not see took 10.00 s (10%)":                          func(s *soundRun) { s.processCPU = 100 * second },
		"ran for 90.00 s, and the kernel counted 45.00 s for the whole":            func(s *soundRun) { s.processCPU = 45 * second },
		"by 20.00 s: in process 100, hot was timed at 40.00 s":                     func(s *soundRun) { s.hotTicks = 40_000 },
		"its waits come to 30.00 s, in a life of 100.00 s":                         func(s *soundRun) { s.asleep *= 3 },
		"by 20.00 s: in process 100, hot was timed at 50.00 s":                     func(s *soundRun) { s.hotTicks, s.asleep, s.asleepInHot = 50_000, 0, s.asleep },
		"by 20.00 s: in process 100, hot was timed at 80.00 s":                     func(s *soundRun) { s.hotTicks = 80_000 },
	} {
		s := newSoundRun()
		spoil(&s)
		wantNotes(t, s.of(app).convert(t), want)
	}
}

// Each rank's samples fall by chance, and its first thread stands for 10,000 that took turns.
func TestChanceIsNoMismatchInAThousandRanks(t *testing.T) {
	app, random := newImage(t, "app", "main hot").traced("hot"), rand.New(rand.NewPCG(1, 2))
	var ranks []*madeUpRun
	for pe := range uint32(1000) {
		s, moved := newSoundRun(), int64(random.NormFloat64()*77)
		s.hotSamples, s.inMain, s.thread.Lives = s.hotSamples+moved, s.inMain-moved+int64(random.NormFloat64()*50), 10_000
		r := s.of(app)
		r.PE, r.PECount = pe, 1000
		ranks = append(ranks, r)
	}
	wantNotes(t, convertRuns(t, Options{}, ranks...))
}
