package write

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/scan"
)

// ErrNoEvents says that there is nothing to put in a trace. Nothing has been written then.
var ErrNoEvents = errors.New("there are no single calls")

// Trace streams a run's events as Trace Event JSON, an event on each line.
func Trace(ctx context.Context, w io.Writer, e *experiment.Experiment, progress scan.Progress) error {
	t := tracer{Writer: bufio.NewWriterSize(w, 64<<10), e: e, owners: e.Attribute(false), names: map[experiment.ContextID]string{},
		pid: 1}
	err := scan.InOrder(ctx, e.Blocks, progress, "Writing the trace", func(block experiment.Block) error {
		return block.Events(func(process int, events []experiment.Event) error { return t.process(ctx, process, events) })
	})
	if err != nil {
		return err
	}
	if !t.hasBegun {
		return ErrNoEvents
	}
	fmt.Fprint(t, "\n]}\n")
	return t.Flush()
}

// tracer leaves errors of writing to its Writer, which keeps the first.
type tracer struct {
	*bufio.Writer
	e        *experiment.Experiment
	owners   experiment.Attribution
	names    map[experiment.ContextID]string // as members of an event
	pid      int                             // viewers want ids that no two threads of a job share
	hasBegun bool
}

func (t *tracer) event(format string, arguments ...any) {
	separator := ",\n"
	if !t.hasBegun {
		separator, t.hasBegun = `{"displayTimeUnit":"ns","traceEvents":[`+"\n", true
	}
	_, _ = t.WriteString(separator)
	fmt.Fprintf(t, format, arguments...)
}

func (t *tracer) process(ctx context.Context, index int, events []experiment.Event) error {
	p, offset := t.e.Processes[index], t.e.Offset(index)
	name := fmt.Sprintf("PE %d: %s on %s", p.PE, filepath.Base(p.Program), p.Host)
	if p.Child {
		name += fmt.Sprintf(" (child %d)", p.PID)
	}
	t.event(`{"ph":"M","pid":%d,"name":"process_name","args":{"name":%s}}`, t.pid, quoted(name))
	t.event(`{"ph":"M","pid":%d,"name":"process_sort_index","args":{"sort_index":%d}}`, t.pid, index)
	for i, event := range events {
		tid := t.pid + int(event.Thread)
		if i == 0 || event.Thread != events[i-1].Thread {
			t.event(`{"ph":"M","pid":%d,"tid":%d,"name":"thread_name","args":{"name":"thread %d"}}`, t.pid, tid, event.Thread)
		}
		start := offset + event.Start
		t.event(`{"ph":"X","pid":%d,"tid":%d,"ts":%d.%03d,"dur":%d.%03d,%s}`, t.pid, tid, start.Microseconds(),
			int(start%time.Microsecond), event.Length.Microseconds(), int(event.Length%time.Microsecond), t.name(event.Context))
		if i%(1<<16) == 0 {
			if err := cmp.Or(ctx.Err(), t.Flush()); err != nil {
				return err
			}
		}
	}
	t.pid += len(p.Threads)
	return nil
}

func (t *tracer) name(id experiment.ContextID) string {
	if t.names[id] == "" {
		c := t.e.Contexts[id]
		name, group := cmp.Or(t.e.Name(c), "(unknown)"), t.owners.OwnGroup(c)
		if c.Kind == experiment.KindRegion {
			group = "REGION"
		}
		t.names[id] = fmt.Sprintf(`"name":%s,"cat":%s`, quoted(name), quoted(group))
	}
	return t.names[id]
}
