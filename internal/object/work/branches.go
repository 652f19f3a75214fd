package work

// A real predictor has seen millions of trips, and a burst shows a few thousand. So each branch gets several small
// predictors that learn at once, and is charged the misses of its best.

import "pat/internal/object"

// branch is what is known of a conditional or computed jump.
type branch struct {
	guesses map[uint64]*guess // by key and predictor
	misses  [predictors]int64
	runs    int64
	history uint64 // of its own outcomes

	streak, lastStreak int
	last               object.Addr
	inside             object.Addr // a target within its loop
	isChoice           bool        // it has two of those, or its test is of data
}

// The predictors, by what they go on.
const (
	byHabit  = iota
	byItself // its own last outcomes
	byOthers // those of all branches
	byStreak // whether it has gone one way for as long as last time, like the end of a loop
	predictors
)

// guess changes only after two misses in a row.
type guess struct {
	target object.Addr
	isSure bool
}

func (g *guess) learn(target object.Addr) {
	if g.target != target && !g.isSure {
		g.target = target
	} else {
		g.isSure = g.target == target
	}
}

// remember adds an outcome to a history of the last 12.
func remember(history uint64, target object.Addr) uint64 {
	const bitsEach, mixer = 5, 0x9e3779b97f4a7c15
	return (history<<bitsEach | uint64(target)*mixer>>(64-bitsEach)) & (1<<(12*bitsEach) - 1)
}

func (r *run) predictBranches() {
	var history uint64
	for at := 0; at+1 < len(r.steps); at++ {
		s, next := &r.steps[at], &r.steps[at+1]
		if s.branch == nil {
			continue
		}
		b := s.branch
		if t := r.wholeTripOf(s); t == nil {
			b.predict(next.address, history, 0)
		} else {
			b.predict(next.address, history, r.weight)
		}
		history = remember(history, next.address)
		if s.loop != nil && len(next.nest) >= len(s.nest) && next.nest[len(s.nest)-1] == s.loop {
			b.isChoice, b.inside = b.isChoice || b.inside != 0 && b.inside != next.address, next.address
		}
	}
}

func (b *branch) predict(target object.Addr, history uint64, weight int64) {
	// Deep in a streak every predictor is right, and there is nothing to learn.
	const longStreak = 32
	if target == b.last && b.streak > longStreak && b.streak != b.lastStreak {
		b.runs, b.streak = b.runs+weight, b.streak+1
		return
	}
	if b.guesses == nil {
		b.guesses = map[uint64]*guess{}
	}
	keys := [predictors]uint64{byItself: b.history, byOthers: history, byStreak: uint64(b.last) << 1}
	if b.streak == b.lastStreak {
		keys[byStreak]++
	}
	habit := target
	for predictor, key := range keys {
		c := key*predictors + uint64(predictor)
		g := b.guesses[c]
		if g == nil {
			g = &guess{target: habit}
			b.guesses[c] = g
		}
		if predictor == byHabit {
			habit = g.target
		}
		if g.target != target {
			b.misses[predictor] += weight
		}
		g.learn(target)
	}
	if target != b.last {
		if b.streak > 1 {
			b.lastStreak = b.streak
		}
		b.streak = 0
	}
	b.runs, b.history, b.last, b.streak = b.runs+weight, remember(b.history, target), target, b.streak+1
}

func (l *Loop) concludeBranches() {
	worst := int64(-1)
	for _, i := range l.own {
		b := i.branch
		if b == nil {
			continue
		}
		misses := min(b.misses[byHabit], b.misses[byItself], b.misses[byOthers], b.misses[byStreak])
		rank, curable := misses, int64(0)
		if l.Work.Mispredicts += misses; b.isChoice {
			l.Work.Choices, rank, curable = l.Work.Choices+b.runs, misses+1, misses
		}
		if rank > worst {
			worst, l.Culprits[branchCulprit], l.Work.WorstChoice = rank, i.address, curable
		}
	}
}
