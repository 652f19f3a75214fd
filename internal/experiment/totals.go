package experiment

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Totals returns the experiment with its values added up, whatever their metric's rule, as if all were of its first
// thread. It reads the blocks on all cores.
func (e *Experiment) Totals() (*Experiment, error) {
	var (
		group errgroup.Group
		next  atomic.Int64
		mutex sync.Mutex
		all   Sums
	)
	for range min(runtime.GOMAXPROCS(0), len(e.Blocks), mostSummers) {
		group.Go(func() (err error) {
			var own Sums
			for i := next.Add(1); err == nil && int(i) <= len(e.Blocks); i = next.Add(1) {
				err = e.Blocks[i-1].Values(func(_ int, values []Value) error { own.Add(values...); return nil })
			}
			mutex.Lock()
			defer mutex.Unlock()
			if len(own.values) > len(all.values) {
				own, all = all, own
			}
			all.Add(own.values...)
			return err
		})
	}
	err := group.Wait()
	summed := *e
	summed.Blocks = []Block{MemoryBlock{{Values: all.values}}}
	return &summed, err
}

// mostSummers bounds the copies of the sums.
const mostSummers = 16

// IsPending says whether SplitWaits must see a value with the rest of its process's. All others can be added up
// before the whole job is known.
func (e *Experiment) IsPending(v Value) bool {
	kind := e.Contexts[v.Context].Kind
	return kind == KindTransfer || kind == KindCommunicator
}

// Sums adds up values by context and metric. It keeps a list for each context, since most have few metrics and many have none.
type Sums struct {
	values []Value
	first  []int32 // by context; like next, an index plus one
	next   []int32 // by value
}

// Add stops at the largest amount, so that any order gives the same sums.
func (s *Sums) Add(values ...Value) {
	for _, v := range values {
		if int(v.Context) >= len(s.first) {
			s.first = append(s.first, make([]int32, int(v.Context)+1-len(s.first))...)
		}
		at := s.first[v.Context]
		for at != 0 && s.values[at-1].Metric != v.Metric {
			at = s.next[at-1]
		}
		if at != 0 {
			sum := &s.values[at-1].Amount
			*sum += min(v.Amount, math.MaxInt64-*sum)
			continue
		}
		s.values, s.next = append(s.values, Value{Amount: v.Amount, Context: v.Context, Metric: v.Metric}), append(s.next, s.first[v.Context])
		s.first[v.Context] = int32(len(s.values))
	}
}

// Take returns the sums in a fixed order, and leaves none.
func (s *Sums) Take() []Value {
	values := s.values
	*s = Sums{}
	slices.SortFunc(values, func(a, b Value) int {
		if a.Context != b.Context {
			return cmp.Compare(a.Context, b.Context)
		}
		return cmp.Compare(a.Metric, b.Metric)
	})
	return values
}
