package experiment

import (
	"runtime"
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
		all   = newSums(len(e.Contexts))
	)
	for range min(runtime.GOMAXPROCS(0), len(e.Blocks), mostSummers) {
		group.Go(func() (err error) {
			own := newSums(len(e.Contexts))
			for i := next.Add(1); err == nil && int(i) <= len(e.Blocks); i = next.Add(1) {
				err = e.Blocks[i-1].Values(func(_ int, values []Value) error { own.add(values); return nil })
			}
			mutex.Lock()
			defer mutex.Unlock()
			all.add(own.values)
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

// sums keeps a list for each context, since most have few metrics and many have none.
type sums struct {
	values []Value
	first  []int32 // by context; like next, an index plus one
	next   []int32 // by value
}

func newSums(contexts int) *sums { return &sums{first: make([]int32, contexts)} }

func (s *sums) add(values []Value) {
	for _, v := range values {
		at := s.first[v.Context]
		for at != 0 && s.values[at-1].Metric != v.Metric {
			at = s.next[at-1]
		}
		if at != 0 {
			s.values[at-1].Amount += v.Amount
			continue
		}
		s.values, s.next = append(s.values, Value{Amount: v.Amount, Context: v.Context, Metric: v.Metric}), append(s.next, s.first[v.Context])
		s.first[v.Context] = int32(len(s.values))
	}
}
