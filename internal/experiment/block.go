package experiment

import "context"

// Block holds the measurements of some consecutive processes. Different blocks may be read at
// the same time. Each method visits the block's processes in order, giving their indexes in
// Experiment.Processes; what it passes is valid only during the visit.
type Block interface {
	Values(visit func(process int, values []Value) error) error
	Timelines(visit func(process int, timeline Timeline) error) error
	Logs() ([]Log, error) // by process and thread, of those that have any
}

// Measurements is all that one process measured.
type Measurements struct {
	Process  int
	Values   []Value
	Timeline Timeline
	Logs     []Log
}

// MemoryBlock is a block that is held in memory.
type MemoryBlock []Measurements

// Values implements Block.
func (b MemoryBlock) Values(visit func(int, []Value) error) (err error) {
	for i := 0; i < len(b) && err == nil; i++ {
		err = visit(b[i].Process, b[i].Values)
	}
	return err
}

// Timelines implements Block.
func (b MemoryBlock) Timelines(visit func(int, Timeline) error) (err error) {
	for i := 0; i < len(b) && err == nil; i++ {
		err = visit(b[i].Process, b[i].Timeline)
	}
	return err
}

// Logs implements Block.
func (b MemoryBlock) Logs() (logs []Log, _ error) {
	for i := range b {
		for _, l := range b[i].Logs {
			l.Process = b[i].Process
			logs = append(logs, l)
		}
	}
	return logs, nil
}

// SumByContext adds up a metric over all the processes and threads of some blocks, which lie on so many contexts.
func SumByContext(metric Metric, blocks []Block, contexts int) (sums []int64, err error) {
	sums = make([]int64, contexts)
	for i := 0; i < len(blocks) && err == nil; i++ {
		err = blocks[i].Values(func(_ int, values []Value) error {
			for _, v := range values {
				if v.Metric == metric {
					sums[v.Context] += v.Amount
				}
			}
			return nil
		})
	}
	return sums, err
}

// WithContext returns the same experiment, whose values cannot be read once the context has ended.
func (e *Experiment) WithContext(ctx context.Context) *Experiment {
	watched := *e
	watched.Blocks = nil
	for _, block := range e.Blocks {
		watched.Blocks = append(watched.Blocks, watchedBlock{block, ctx})
	}
	return &watched
}

type watchedBlock struct {
	Block
	ctx context.Context
}

func (b watchedBlock) Values(visit func(int, []Value) error) error {
	return b.Block.Values(func(process int, values []Value) error {
		if err := b.ctx.Err(); err != nil {
			return err
		}
		return visit(process, values)
	})
}
